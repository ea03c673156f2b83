"""The default method: one fitted map of local directions, and Hough strips for the fine angle.

`pyramid` turns the picture into bands, and `network` (with `local_hough`) reads them
into `cells`. `families` clusters the cells, and has `fine_angle` (with `strips` and `drift`)
measure each cluster. `direction_map` is the public face of it all.
"""
