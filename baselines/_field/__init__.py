"""The structure tensor: an orientation at every pixel, and its distribution."""
