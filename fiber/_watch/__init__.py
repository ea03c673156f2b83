"""Judging each ply as its picture arrives in a folder."""
