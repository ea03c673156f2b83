"""Distributions of micrographs and orientation tensors of scans, from files to rows."""
