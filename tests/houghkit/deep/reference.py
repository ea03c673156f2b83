"""What both back ends answer to: the slow transform, a channel at a time."""

import numpy as np
import torch

from tests.houghkit import naive_hough

FORMATS = [torch.contiguous_format, torch.channels_last]


def _lengths(grid, normalize):
    lengths = naive_hough.transform(np.ones(grid.shape), grid)
    return np.maximum(lengths, 1) if normalize else np.ones_like(lengths)


def hough(x, grid, normalize=False):
    planes = x.detach().cpu().double().flatten(0, 1).numpy()
    bins = naive_hough.bins(grid)
    votes = np.array([[np.bincount(row, p.ravel(), grid.n_rho) for row in bins] for p in planes])
    return torch.from_numpy(votes / _lengths(grid, normalize)).unflatten(0, x.shape[:2])


def backproject(y, grid, normalize=False):
    votes = y.detach().cpu().double().numpy() / _lengths(grid, normalize)
    maps = sum(votes[:, :, k, row] for k, row in enumerate(naive_hough.bins(grid)))
    return torch.from_numpy(maps).unflatten(2, grid.shape)


def plane(grid):
    return grid.n_angles, grid.n_rho


def whole_numbers(*shape, dtype=torch.float32, layout=torch.contiguous_format, seed=0):
    """A tensor whose sums are exact."""
    values = np.random.default_rng(seed).integers(-99, 100, shape)
    return torch.tensor(values, dtype=dtype).contiguous(memory_format=layout)


def assert_near(result, expected, tolerance):
    """Compare relative to the largest value."""
    assert result.shape == expected.shape
    error = (result.detach().cpu().double() - expected).abs().max()
    assert error <= tolerance * expected.abs().max()
