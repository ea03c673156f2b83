"""Fitting the finder on generated scenes: `python -m potato._fitting`. Only this needs torch.

The numbers here are ranges to draw from. When a kind of picture fails, it is added here.
"""
