"""Showing verdicts: the printed page and the plots."""
