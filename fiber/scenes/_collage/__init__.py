"""Collages of every material that the default method must know, with the truth of each cell.

They are all that its map of directions is fitted on. When a kind of picture fails, add it here.
"""
