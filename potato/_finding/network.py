"""The fitted network, without torch. `_fitting/model.py` is the same, and reads more easily."""

from collections.abc import Mapping
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from houghkit._support.jit import kernel
from houghkit._support.layers import ONE, Fixed, Layer, add_convolution, convolve, pack

from .._paper.colour import Bytes

WEIGHTS = Path(__file__).with_name("weights.safetensors")
INPUTS = 4  # red, green, blue, and a colour model's answer or 0
# A pixel shows a tuber; the inside of one tuber, away from its neighbours; another object, such
# as a label; a tuber that lies partly under others.
TUBER, CORE, OTHER, COVERED, OUTPUTS = range(5)
LEVELS = 4
STRIDE = 2**LEVELS  # the sides of a picture are multiples of it
WHITE, MOST_GAIN = 220, 4  # a dimmer picture is brightened to this grey level, by so much at most

Floats = NDArray[Any]  # float32, which OpenCV's type hints cannot promise

_NO_HINT = np.empty((0, 0), np.uint8)
_NO_SKIP = np.empty((0, 0, 0), np.int16)


def inputs_of(rgb: Bytes, hint: Bytes | None) -> Fixed:
    """Return the network's inputs: the roots of the colours, and a hint of 0 to 255 as ±1."""
    gain = np.clip(WHITE / (int(rgb.max()) + 1), 1, MOST_GAIN)
    levels = (ONE * (5 * np.sqrt((np.arange(256) * gain + 4) / 255) - 3.3)).astype(np.int16)
    inputs = np.empty((*rgb.shape[:2], INPUTS), np.int16)
    _fill_inputs(rgb, _NO_HINT if hint is None else hint, levels, inputs)
    return inputs


@kernel
def _fill_inputs(rgb: Bytes, hint: Bytes, levels: Fixed, inputs: Fixed) -> None:
    for y in range(len(rgb)):
        for x in range(rgb.shape[1]):
            for c in range(3):
                inputs[y, x, c] = levels[rgb[y, x, c]]
            inputs[y, x, 3] = 2 * hint[y, x] - 255 if hint.size else 0


class Network:
    """Weights, named and shaped as torch has them, laid out for the kernels."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        def layer(name: str, part: int = 0, parts: int = 1) -> Layer:
            both = (weights[f"{name}.{kind}"].astype(np.float32) for kind in ("weight", "bias"))
            return pack(*(np.split(values, parts)[part] for values in both))

        def series(name: str) -> list[Layer]:
            names = (f"{name}.{number}" for number in count())
            return [layer(n) for n in takewhile(lambda n: f"{n}.bias" in weights, names)]

        self._down, self._decode, self._head = series("down"), series("decode"), layer("head")
        self._encode = [series(f"encode.{level}") for level in range(LEVELS)]
        self._up = [[layer(f"up.{n}", row, 2) for row in (0, 1)] for n in range(LEVELS - 1)]

    def __call__(self, rgb: Bytes, hint: Bytes | None = None) -> Floats:
        """Return the logits (H, W, OUTPUTS) of a picture whose sides are multiples of `STRIDE`."""
        x: Bytes = cv2.copyMakeBorder(inputs_of(rgb, hint), 1, 2, 1, 1, cv2.BORDER_CONSTANT)
        levels: list[Fixed] = []
        for down, blocks in zip(self._down, self._encode, strict=True):
            shape = (len(x) - 3) // 2 + 3, (x.shape[1] - 2) // 2 + 2, down[1].size
            convolve(x, 3 if levels else 4, 2, down, _NO_SKIP, x := np.zeros(shape, np.int16), 0)
            for block in blocks:
                x = _residual(x, block)
            levels.append(x)
        for level in reversed(range(LEVELS - 1)):
            for row, up in enumerate(self._up[level]):
                convolve(x, 1, 1, up, levels[level], levels[level], row)
            x = _residual(levels[level], self._decode[level])
        # The frame is convolved too, so that all rows are one.
        rows, columns = len(x) - 3, x.shape[1]
        logits = np.zeros((rows * columns, 4 * OUTPUTS), np.float32)
        add_convolution(x, 1, 1, 1, 1, self._head, logits)
        pairs = logits.view(f"V{8 * OUTPUTS}").reshape(rows, columns, 2)[:, :-2].transpose(0, 2, 1)
        return pairs.copy().view(np.float32).reshape(*rgb.shape[:2], OUTPUTS)


def _residual(source: Fixed, layer: Layer) -> Fixed:
    convolve(source, 3, 1, layer, source, out := np.zeros_like(source), 0)
    return out


@cache
def shipped() -> Network:
    """Return the network whose weights come with the package."""
    return Network(load_file(WEIGHTS))
