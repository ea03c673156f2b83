"""The fitted network, run from a pyramid's coarsest octave to its finest.

`fiber/networks/_default/model.py` is the same network in torch, and reads more easily.
"""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from houghkit._support import layers
from houghkit._support.layers import BINS, ONE, Fixed, Floats, Layer, pack
from houghkit._support.threads import parallel

from .local_hough import GRAIN, hough_features
from .pyramid import Band, Pyramid
from .sorter import Sorter

WEIGHTS = Path(__file__).with_name("weights.safetensors")
INPUT_SCALE = 1 / 32
# After a cell's directions come the probabilities that it shows any direction, two families,
# print, a laser line or a gap, and the streaks of a shaken camera.
ORIENTED, CLOTH, PRINT, LINE, SHAKEN, OUTPUTS = range(BINS, BINS + 6)


class Network:
    """Weights, named and shaped as torch has them, laid out for the kernels."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.weights = {name: array.astype(np.float32) for name, array in weights.items()}

        def layer(name: str) -> tuple[Floats, Floats]:
            return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

        def packed(names: str) -> tuple[Layer, ...]:
            return tuple(pack(*layer(name)) for name in names.split())

        filters, bias = layer("filters")
        self._encode = (
            pack(filters * INPUT_SCALE * ONE, bias),
            *packed("cells down coarser ring_in ring_coarser from_rings"),
        )
        (self._widen,) = packed("context1")
        self._choose = packed("context2 to_rings ring_mid ring_out")
        # A transposed convolution is a plain one for each of its rows, with two cells of outputs.
        up, bias = layer("up")
        rows = up.transpose(2, 3, 1, 0).reshape(2, -1, len(up), 1, 1)
        self._decode = (*(pack(row, np.tile(bias, 2)) for row in rows), *packed("skip head"))

    @cached_property
    def sorter(self) -> Sorter:
        """The second, smaller network, which reads this one's map."""
        return Sorter(self.weights)

    def descend(self, pyramid: Pyramid) -> Iterator[tuple[int, Floats, Fixed]]:
        """Yield each level, its cells' probabilities and its Hough layer, all with margins."""
        state, probabilities = np.empty((0, 0, 0), np.int16), np.empty((0, 0, 0), np.float32)
        for level in reversed(range(len(pyramid))):
            hough = hough_features(band := pyramid.band(level))
            state, probabilities = self._octave(band, hough, state, probabilities, level > 0)
            yield level, probabilities, hough

    def _octave(
        self, band: Band, hough: Fixed, coarser: Fixed, coarser_map: Floats, keep_state: bool
    ) -> tuple[Fixed, Floats]:
        rows, columns = hough.shape[:2]
        _, cells, deep, _, rings = (bias.size for _, bias, _ in self._encode[:5])
        states, outputs = (bias.size for _, bias, _ in self._decode[2:])
        sums = tuple(np.empty((rows, columns, n), np.float32) for n in (deep, rings, outputs))
        framed = [np.zeros((rows + 2, columns + 2, n), np.int16) for n in (rings, deep, deep)]
        work = sums, (np.empty((2 * rows, 2 * columns, cells), np.int16), *framed)
        state = np.empty((2 * rows * keep_state, 2 * columns, states), np.int16)
        out = np.empty((2 * rows, 2 * columns, outputs), np.float32)
        for stage in (
            partial(layers.encode, band, hough, coarser, coarser_map, self._encode, *work),
            partial(layers.widen, self._widen, *work),
            partial(layers.choose, self._choose, *work),
            partial(layers.decode, self._decode, *work, state, out),
        ):
            parallel(stage, rows, 1 + GRAIN // columns)
        return state, out


@cache
def shipped() -> Network:
    """Return the network whose weights come with the package."""
    return Network(load_file(WEIGHTS))
