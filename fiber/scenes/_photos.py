"""Scenes cut from a user's own photographs of ply and mould, as the fibre paper made its sets."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

import baselines
import houghkit
from houghkit._support.batch import map_in_order
from houghkit._support.inputs import list_pictures
from houghkit._support.pictures import check_picture, to_grey

from ._anomalies import add_anomalies
from ._camera import Light, expose, photograph
from ._canvas import Canvas, Layer, Streams
from ._dataset import find_labels, read_dataset
from ._scene import Scene

# A photograph is shrunk until its shorter side spans this many diagonals of a scene. Beyond
# that, a scene would show too few tows to share the angle of the whole.
MAX_DIAGONALS = 4.0
# A scene can be turned freely in a photograph of one diagonal. A smaller one is enlarged.
MAX_ENLARGEMENT = 4.0
# Pixels that cubic interpolation reads around a crop.
MARGIN = 3
# Each crop is enlarged a little, so that no angle is resampled more sharply than another.
ZOOMS = (1.05, 1.3)
MIN_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Source:
    """A photograph, or the part from `start` to `stop` (0 to 1) along its longer side."""

    file: Path
    angle: float = math.nan
    start: float = 0.0
    stop: float = 1.0


class Photographs:
    """The ply or mould photographs of a folder, dealt out to splits that share none of them."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        canvas: Canvas,
        shares: Mapping[str, int],
        *,
        ply: bool,
    ) -> None:
        self.canvas = canvas
        # Consecutive scenes use the same photograph, so only a few are in memory at a time.
        self._load = lru_cache(maxsize=2 * houghkit.get_num_threads())(self._read)
        sources = _labelled(Path(path)) if ply else None
        dealt = _deal(sources or [Source(file) for file in list_pictures(path)], shares)
        self.sources = {
            split: list(map_in_order(self._measured, own)) if ply else own
            for split, own in dealt.items()
        }

    def pick(self, split: str, progress: float) -> Source:
        """Return the source for a scene that lies `progress` (0 to 1) through its split."""
        return self.sources[split][int(progress * len(self.sources[split]))]

    def crop(self, rng: Generator, source: Source, angle: float) -> Layer:
        """Return a random piece of mean 1, perhaps mirrored, whose fibres run at `angle`."""
        photo = self._load(source.file, source.start, source.stop)
        step = min(1.0, self._room(photo)) / rng.uniform(*ZOOMS)
        reach = step * self.canvas.diagonal / 2 + MARGIN
        row, column = (rng.uniform(reach, side - 1 - reach) for side in photo.shape)
        along = self.canvas.along(angle) * (step * (-1) ** int(rng.integers(2)))
        across = self.canvas.across(angle) * (step * (-1) ** int(rng.integers(2)))
        turn = math.radians(0 if math.isnan(source.angle) else source.angle)
        # cv2.remap takes no source wider than 32766 pixels, so it gets only the crop's surround.
        top, left = int(row - reach), int(column - reach)
        window = photo[top : int(row + reach) + 2, left : int(column + reach) + 2]
        columns = column - left + along * math.cos(turn) - across * math.sin(turn)
        rows = row - top - along * math.sin(turn) - across * math.cos(turn)
        piece = np.maximum(cv2.remap(window, columns, rows, cv2.INTER_CUBIC), 1e-3)
        return np.asarray(piece / piece.mean(), np.float32)

    def _read(self, file: Path, start: float, stop: float) -> Layer:
        """Return a source in grey, from 0 to 1, shrunk if it is far larger than a scene."""
        picture = houghkit.read_picture(file)
        if picture.opaque is not None:
            raise ValueError(f"{file} is partly transparent: crop it to what fills the picture")
        grey = to_grey(check_picture(picture.squared()))
        if not np.isfinite(grey).all():
            raise ValueError(f"{file} holds NaN or infinity")
        span = np.s_[round(start * max(grey.shape)) : round(stop * max(grey.shape))]
        grey = grey[span] if grey.shape[0] > grey.shape[1] else grey[:, span]
        room = self._room(grey)
        if room * MAX_ENLARGEMENT < 1:
            least = math.ceil(self.canvas.diagonal / MAX_ENLARGEMENT) + 2 * MARGIN + 1
            part = "" if stop - start == 1 else " in each part, one for each split"
            raise ValueError(
                f"{file} is too small for scenes of this size: it needs {least} pixels a side{part}"
            )
        # With its minimum taken off, a blank picture gains no ripples from the resampling.
        low, high = float(grey.min()), float(grey.max())
        black = min(low, 0.0)
        grey = grey - low
        if room > MAX_DIAGONALS:
            # Given as a factor, the scale is the same both ways, which keeps the angle.
            scale = MAX_DIAGONALS / room
            grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return np.asarray((grey + (low - black)) / (high - black or 1.0), np.float32)

    def _room(self, photo: Layer) -> float:
        """Return how many diagonals of a scene fit across a photograph."""
        return float(min(photo.shape) - 1 - 2 * MARGIN) / self.canvas.diagonal

    def _measured(self, source: Source) -> Source:
        if not math.isnan(source.angle):
            return source
        found = baselines.estimate(self._load(source.file, source.start, source.stop))
        if math.isnan(found.angle) or found.confidence < MIN_CONFIDENCE:
            raise ValueError(
                f"{source.file} shows no single clear fibre direction: crop it to one ply, "
                "leave it out, or give the photographs' angles in a labels.csv beside them"
            )
        return replace(source, angle=found.angle)


def compose(
    kind: str,
    angle: float,
    rng: Streams,
    canvas: Canvas,
    ply: Layer,
    mold: Layer | None,
    color: bool,
) -> Scene:
    """Light a photographed ply, add the anomalies of `kind`, and photograph it again."""
    contrast = max(float(np.std(ply - cv2.GaussianBlur(ply, (0, 0), 3))), 1e-6)
    lamp = Light.draw(rng.light, canvas, angle)
    bare = None if mold is None else mold * lamp.shading
    lit = ply * lamp.shading * lamp.glare
    radiance, mask, laser = add_anomalies(kind, rng, canvas, lit, angle, bare)
    level = lamp.level_for(contrast)
    # The photograph has its own blur and noise already: add none of the one, half of the other.
    exposure = expose(level * radiance, laser, color)
    picture = photograph(rng.camera, exposure, 0, level * contrast / 2)
    return Scene(picture, mask, angle, math.nan, np.where(mask, angle, np.nan).astype(np.float32))


def _labelled(path: Path) -> list[Source] | None:
    """Return the photographs that the folder's labels.csv lists, if it has one."""
    if not path.is_dir() or find_labels(path) is None:
        return None
    samples = read_dataset(path)
    for sample in samples:
        mask = None if sample.mask is None else houghkit.read_mask(sample.mask)
        if math.isnan(sample.angle) or (mask is not None and not mask.all()):
            raise ValueError(f"by its label, {sample.file} is not all ply: crop it or leave it out")
    return [Source(sample.file, sample.angle) for sample in samples]


def _deal(sources: list[Source], shares: Mapping[str, int]) -> dict[str, list[Source]]:
    """Give each split whole photographs or, if there are too few, its own part of each."""
    splits = len(shares)
    if len(sources) < splits:
        return {
            split: [replace(source, start=n / splits, stop=(n + 1) / splits) for source in sources]
            for n, split in enumerate(shares)
        }
    # Neighbours stay together, since repeated shots of one specimen have consecutive names.
    spare = (len(sources) - splits) / sum(shares.values())
    ends = np.rint(np.cumsum([0, *(1 + spare * share for share in shares.values())])).astype(int)
    return {split: sources[ends[n] : ends[n + 1]] for n, split in enumerate(shares)}
