"""Fitting the weights of the default method, `robust_hough`, on generated collages alone."""
