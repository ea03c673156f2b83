"""The fitted sorter: which cells show given directions, which show other fibres, and which none.

It is a small U-Net on the cells. `fiber/networks/_default/sorter.py` has it in torch.
"""

from collections.abc import Mapping

import numpy as np

from houghkit._support.layers import ONE, POINTS, Fixed, Floats, Layer, convolve, pack
from houghkit._support.threads import parallel

SAME, OTHER, NONE = CLASSES = range(3)

_BLOCK = 4  # cells a side at the coarsest scale
_LIFT = 40.0  # added to all logits, since the kernel keeps only what is positive
_GRAIN = 2500  # points that are worth a thread
_NO_SKIP = np.empty((0, 0, 0), np.int16)


def framed(shape: tuple[int, ...], channels: int) -> Fixed:
    """Return zeros for so many cells, in whole blocks and in the frame that `convolve` needs."""
    rows, columns = shape
    return _framed(rows + -rows % _BLOCK, columns + -columns % (_BLOCK * POINTS), channels)


class Sorter:
    """Weights, named and shaped as torch has them, laid out for the kernels."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._layers: dict[str, tuple[int, list[Layer]]] = {}
        for name in {key.split(".")[1] for key in weights if key.startswith("sorter.")}:
            taps, bias = weights[f"sorter.{name}.weight"], weights[f"sorter.{name}.bias"]
            if name.startswith("up"):  # a plain convolution for each row, two points wide
                rows = taps.transpose(2, 3, 1, 0).reshape(2, -1, len(taps), 1, 1)
                self._layers[name] = 1, [pack(row, np.tile(bias, 2)) for row in rows]
            else:
                self._layers[name] = taps.shape[2], [pack(taps, bias + _LIFT * (name == "head"))]

    def __call__(self, cues: Fixed) -> Floats:
        """Return (3, rows, columns): the probabilities of `SAME`, `OTHER` and `NONE`."""
        cells = self._layer("cells", cues)
        pairs = self._layer("pairs", self._layer("down1", cells, 2))
        blocks = self._layer("blocks2", self._layer("blocks1", self._layer("down2", pairs, 2)))
        cells = self._layer("up1", self._layer("up2", blocks, skip=pairs), skip=cells)
        logits = self._layer("head", self._layer("fine", cells))[1:-2, 1:-1, : len(CLASSES)]
        odds = np.exp(np.moveaxis(logits, 2, 0).astype(np.float32, order="C") / ONE - _LIFT)
        return np.asarray(odds / odds.sum(axis=0))

    def _layer(self, name: str, source: Fixed, stride: int = 1, skip: Fixed = _NO_SKIP) -> Fixed:
        side, phases = self._layers[name]
        up, rows, columns = len(phases), (len(source) - 3) // stride, source.shape[1] // stride
        out = _framed(up * rows, up * (columns - 2 // stride), phases[0][1].size // up)

        def work(start: int, stop: int) -> None:
            part, own = (
                source[stride * start : stride * stop + 3],
                np.s_[up * start : up * stop + 3],
            )
            for phase, layer in enumerate(phases):
                convolve(part, side, stride, layer, skip[own], out[own], phase)

        parallel(work, rows, 1 + _GRAIN // columns)
        return out


def _framed(rows: int, columns: int, channels: int) -> Fixed:
    return np.zeros((rows + 3, columns + 2, channels), np.int16)
