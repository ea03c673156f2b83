"""A GPU peer for the deep Hough benchmark: pixels add themselves to their bins with atomics.

Channels are innermost, the layout in which both the atomics and the gradient's loads coalesce.
"""

from numba import cuda

from houghkit._grid import SHIFT
from houghkit.deep._cuda import launch

THREADS = 256


@cuda.jit
def scatter(maps, votes, rule, width, n_rho):
    pixel, lane = divmod(cuda.grid(1), maps.shape[1])
    if pixel < maps.shape[0]:
        y, x = divmod(pixel, width)
        value = maps[pixel, lane]
        for k in range(rule.shape[1]):
            r = (x * rule[0, k] + y * rule[1, k] + rule[2, k]) >> SHIFT
            cuda.atomic.add(votes, (k * n_rho + r, lane), value)


@cuda.jit
def gather(maps, votes, rule, width, n_rho):
    pixel, lane = divmod(cuda.grid(1), maps.shape[1])
    if pixel < maps.shape[0]:
        y, x = divmod(pixel, width)
        total = maps[pixel, lane]
        for k in range(rule.shape[1]):
            r = (x * rule[0, k] + y * rule[1, k] + rule[2, k]) >> SHIFT
            total += votes[k * n_rho + r, lane]
        maps[pixel, lane] = total


def forward_and_backward(maps, gradient, rule, grid):
    """Return the votes of (pixels, lanes) maps, and the back-projection of a gradient."""
    votes, back = gradient.new_zeros(gradient.shape), maps.new_zeros(maps.shape)
    blocks = -(-maps.numel() // THREADS)
    launch(scatter, blocks, (THREADS,), maps, votes, rule, grid.shape[1], grid.n_rho)
    launch(gather, blocks, (THREADS,), back, gradient, rule, grid.shape[1], grid.n_rho)
    return votes, back
