"""What `baselines`, `fiber` and `potato` need of the core beyond its public names.

checks    Ranges and choices of arguments
pictures  What counts as a picture and a mask, and their limits
grey      Any picture as float32 grey of a moderate scale
jit       The one way in which kernels are compiled
threads   The pool on which kernels run side by side
layers    The kernels of the networks that run without torch
muon      The optimiser that fits them; it alone needs torch
votes     The Hough kernels without their checks
inputs    From the paths that a user names to a list of pictures
batch     One job on many files, in order, on any executor
progress  The progress bar
rows      Tables, CSV and JSON lines
files     Writing files whole or not at all
outputs   The one rule for what a command may replace
errors    Errors in a user's words

This module imports none of them, so that each loads only what it needs.
"""
