"""The structure tensor of one block of a volume, on all cores."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghkit._support.threads import parallel

from .axis import Axis, overlap
from .eigen import fill_plane, widen
from .tensor import PRODUCTS, correlate, pool_tile, strided

Box = tuple[range, ...]

_TILE = (96, 32, 280)  # voxels; the buffers for one plane of a tile stay in the L2 cache
_GRAIN_VOXELS = 20_000  # worth waking a thread


def split(span: range, most: int) -> list[range]:
    """Cut a range into the fewest even parts of at most `most`."""
    count = -(-len(span) // max(most, 1))
    cuts = (span.start + len(span) * part // count for part in range(count + 1))
    return [range(*ends) for ends in pairwise(cuts)]


def slices(box: Box, within: Box | None = None) -> tuple[slice, ...]:
    """Return the index of `box` in an array that holds `within`, by default the whole volume."""
    origin = [span.start for span in within] if within else [0] * len(box)
    return tuple(
        slice(span.start - start, span.stop - start)
        for span, start in zip(box, origin, strict=True)
    )


def with_halo(core: Box, axes: tuple[Axis, ...]) -> Box:
    """Return the voxels of the volume that the result in `core` depends on."""
    return tuple(
        overlap(axis.voxels_under(axis.nodes_under(span)), range(axis.length))
        for axis, span in zip(axes, core, strict=True)
    )


def pool(
    voxels: NDArray[Any],
    mask: NDArray[np.bool_] | None,
    levels: tuple[float, float] | None,
    core: Box,
    axes: tuple[Axis, ...],
) -> NDArray[np.float32]:
    """Return the gradients' products at the nodes under `core`, as (Z, Y, product, X).

    `voxels` and `mask` hold the core with its halo. `levels` are the grey levels that become 0
    and 1, for values that float32 might not hold or square.
    """
    held = with_halo(core, axes)
    under = [axis.nodes_under(span) for axis, span in zip(axes, core, strict=True)]
    nodes = np.zeros((len(under[0]), len(under[1]), len(PRODUCTS), len(under[2])), np.float32)
    parts = (
        split(overlap(span, axis.nodes_around(range(axis.length))), max(side // axis.step, 4))
        for axis, span, side in zip(axes, under, _TILE, strict=True)
    )
    tiles = list(product(*parts))
    filters = [
        tuple(getattr(axis, name) for axis in axes) for name in ("smooth", "difference", "tent")
    ]

    def work(start: int, stop: int) -> None:
        for tile in tiles[start:stop]:
            box = tuple(axis.voxels_under(span) for axis, span in zip(axes, tile, strict=True))
            inside = tuple(map(overlap, box, held))
            grey = np.full([len(span) for span in box], np.nan, np.float32)
            source, target = voxels[slices(inside, held)], grey[slices(inside, box)]
            with np.errstate(all="ignore"):  # outside the mask anything goes
                if levels:
                    source = (source - levels[0]) * (1 / (levels[1] - levels[0]))
                counts = True if mask is None else mask[slices(inside, held)]
                np.copyto(target, source, "unsafe", counts)
            corner = tuple(index.start for index in slices(tile, tuple(under)))
            pool_tile(grey, *filters, nodes, corner)

    parallel(work, len(tiles), 1 + _GRAIN_VOXELS * len(tiles) // voxels.size)
    return nodes


def solve(
    nodes: NDArray[np.float32], core: Box, axes: tuple[Axis, ...], maps: tuple[NDArray[Any], ...]
) -> None:
    """Write direction, coherence and weight of `core` into `maps`, whose planes are contiguous."""
    (depth, rows, _), (z_axis, y_axis, _) = core, axes

    def work(start: int, stop: int) -> None:
        slab = depth[start:stop]
        around = z_axis.nodes_around(slab)
        first = around.start - z_axis.nodes_around(depth).start
        planes = pairwise(_windowed(nodes, range(first, first + len(around)), axes))
        for node, (near, far) in zip(around, planes, strict=False):
            for z in overlap(slab, range(node * z_axis.step, (node + 1) * z_axis.step)):
                share, top = z % z_axis.step / z_axis.step, rows.start % y_axis.step
                fill_plane(near, far, share, top, y_axis.step, *(m[z - depth.start] for m in maps))

    parallel(work, len(depth), 1 + _GRAIN_VOXELS // maps[1][0].size)


def _windowed(
    nodes: NDArray[np.float32], planes: range, axes: tuple[Axis, ...]
) -> Iterator[NDArray[np.float32]]:
    """Yield planes of nodes under the window, widened to voxels along x; two buffers take turns."""
    z, y, x = axes
    _, height, channels, pitch = nodes.shape
    line, rows = channels * pitch, height - 2 * y.radius
    area, n = height * line, rows * line
    windows = strided(z.window, area), strided(y.window, line), strided(x.window, 1)
    one, other = np.empty((2, area), np.float32)
    wide = np.empty((2, rows * channels, x.length), np.float32)
    for plane in planes:
        correlate(nodes.ravel(), (plane + z.radius) * area, *windows[0], 1, one, 0, area)
        correlate(one, y.radius * line, *windows[1], 1, other, 0, n)
        correlate(other, x.radius, *windows[2], 1, one, 0, n - 2 * x.radius)
        widen(one[:n].reshape(-1, pitch), x.step, wide[plane % 2])
        yield wide[plane % 2]
