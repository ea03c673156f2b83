"""The structure tensor: an orientation at every pixel or voxel, and its distribution."""
