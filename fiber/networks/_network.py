"""A trained network, applied to photographs of any size."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from baselines import Orientation
from houghkit._support.grey import standard_grey

from ._combine import combined
from ._config import TILE
from ._edges import guided
from ._models import HoughNetwork, Model, resized
from ._tiles import Grey, Window, even_out, has_texture, scaled, tiles, view

BATCH_CHANNELS = 128  # tiles at a time × the width; more would leave the CPU's cache
FLIPS = ((), (2,), (3,), (2, 3))
SEGMENT_SCALES = 3
ENLARGEMENT = 1.4  # of the finest scale, which draws the edge more exactly
STRONGEST_DENIAL = 2.0  # log odds; fibres that show at one scale need not show at another
EVIDENCE = 1.0  # log odds; a place within this of even odds shows neither ply nor mould
SEGMENT_CELL = 8  # pixels; sides are multiples of it, so that the pooling lines up


class Network:
    """A trained network from `load_network`. Its methods may be called from several threads.

    Attributes
    ----------
    name : str
        One of `NAMES`.
    measures, segments : bool
        Whether it has `estimate`, and whether it has `segment`.
    commands : list of str
        The ``fiber train`` commands that made it, in order.
    model : torch.nn.Module
        The network itself, with its `Config` as ``model.config``.
    """

    def __init__(self, model: Model, commands: Sequence[str] = ()) -> None:
        self.model = model.eval()
        self.commands = list(commands)
        self.name = model.config.name
        self.measures, self.segments = model.config.measures, model.config.segments

    def __repr__(self) -> str:
        return f"Network({self.model.config})"

    def estimate(self, image: ArrayLike, *, mask: ArrayLike | None = None) -> Orientation:
        """Measure which way the fibres run.

        Parameters
        ----------
        image : (H, W) or (H, W, 3 or 4) array
            Grey or RGB, of any size, real dtype and scale.
        mask : (H, W) bool array, optional
            True where pixels count.

        Returns
        -------
        Orientation
            Its angle is NaN when the picture shows no fibres.
        """
        return self.estimate_many([image], [mask])[0]

    def estimate_many(
        self, images: Iterable[ArrayLike], masks: Iterable[ArrayLike | None] | None = None
    ) -> list[Orientation]:
        """Measure pictures of any sizes in batches. `masks` has a mask or None for each."""
        self._hough_network()
        pairs = ((i, None) for i in images) if masks is None else _paired(images, masks)
        results: list[Orientation] = []
        waiting: list[list[Grey]] = []
        for image, mask in pairs:
            grey, mask = standard_grey(image, mask)
            waiting.append([] if grey is None else tiles(grey, mask))
            if sum(map(len, waiting)) >= self._batch:
                results += self._measure(waiting)
                waiting = []
        return results + self._measure(waiting)

    @torch.inference_mode()
    def explain(self, image: ArrayLike) -> tuple[Grey, Grey | None]:
        """Return what the network makes of a picture's middle square, as in Figs. 7 and 8.

        Returns
        -------
        space : (Θ, R) array
            The final Hough space on the grid ``model.grid``, each bin weighted as in the score
            of its angle.
        attention : (100, 100) array or None
            From 0 to 1; None from a network without attention.
        """
        grey, _ = standard_grey(image, None)
        if grey is None:
            raise ValueError("the picture is too small or constant: there is nothing to explain")
        side = min(grey.shape)
        middle = Window((grey.shape[0] - side) // 2, (grey.shape[1] - side) // 2, side)
        model = self._hough_network()
        output = model(self._tensor([even_out(*view(grey, None, middle))]))
        attention = None if output.ply is None else output.ply[0, 0].sigmoid().cpu().numpy()
        return (output.space[0] * model.weights).cpu().numpy(), attention

    def _hough_network(self) -> HoughNetwork:
        if not isinstance(self.model, HoughNetwork):
            raise ValueError(f"{self.name} finds the ply but gives no angle: use attnorm_dhn")
        return self.model

    @property
    def _batch(self) -> int:
        is_cpu = next(self.model.parameters()).is_cpu
        return max(BATCH_CHANNELS * (1 if is_cpu else 16) // (2 * self.model.config.width), 1)

    def _tensor(self, pictures: Sequence[Grey]) -> torch.Tensor:
        batch = torch.from_numpy(np.stack(pictures)[:, None])
        return batch.to(next(self.model.parameters()).device, memory_format=torch.channels_last)

    @torch.inference_mode()
    def _measure(self, pictures: list[list[Grey]]) -> list[Orientation]:
        model = self._hough_network()
        inputs = [tile for picture in pictures for tile in picture]
        if not inputs:
            return [Orientation.none() for _ in pictures]
        parts = []
        for batch in self._tensor(inputs).split(self._batch):
            # The mirror image errs differently, and cancels any lean to one side.
            plain, mirrored = model(torch.cat([batch, batch.flip(3)])).logits.chunk(2)
            parts.append((plain + mirrored.flip(1).roll(1, 1)) / 2)
        logits = torch.cat(parts)
        table = torch.column_stack([*model.judge(logits), logits])
        ends = np.cumsum([len(picture) for picture in pictures])
        rows = np.split(table.cpu().double().numpy(), ends[:-1])
        return [combined(*pair) for pair in zip(rows, pictures, strict=True)]

    @torch.inference_mode()
    def segment(self, image: ArrayLike) -> NDArray[np.bool_]:
        """Return the ply as a (H, W) bool array: the U-Net's mask, or the attention above 0.5."""
        if self.model.ply is None:
            raise ValueError(
                f"{self.name} has no attention to segment with: use attnorm_dhn or unet"
            )
        grey, _ = standard_grey(image, None)
        shape = np.shape(image)[:2]
        if grey is None:
            return np.zeros(shape, bool)
        maps: list[torch.Tensor] = []
        for size in _segment_shapes(shape):
            copy = scaled(grey, size)
            # Enlarging adds ripples of its own, which must not be the only texture.
            if (maps or copy.size <= grey.size) and has_texture(copy):
                maps.append(self._ply_logits(even_out(copy)).clamp(min=-STRONGEST_DENIAL))
                finest = copy
        if not maps:
            return np.zeros(shape, bool)
        logits = torch.cat([resized(part, finest.shape) for part in maps]).mean(0)[0].cpu().numpy()
        # A small picture may show too few fibres to be sure of each place; its ply ends only
        # where there is a sign of it.
        if grey.size < TILE**2 and logits.max() > EVIDENCE > -logits.min():
            return np.ones(shape, bool)
        if self.model.config.attends:  # the U-Net's own edge is finer than the filter's
            logits = guided(logits, finest)
        return scaled(logits, grey.shape) > 0

    def _ply_logits(self, picture: Grey) -> torch.Tensor:
        """Return (1, 1, h, w) logits, averaged over the picture's four flips."""
        assert self.model.ply is not None
        batch = self._tensor([picture])
        maps = self.model.ply(torch.cat([batch.flip(axes) for axes in FLIPS]))
        return torch.stack([m.flip(a) for m, a in zip(maps.split(1), FLIPS, strict=True)]).mean(0)


def _paired(
    images: Iterable[ArrayLike], masks: Iterable[ArrayLike | None]
) -> Iterable[tuple[ArrayLike, ArrayLike | None]]:
    images, masks = list(images), list(masks)
    if len(images) != len(masks):
        raise ValueError(f"there are {len(images)} pictures but {len(masks)} masks")
    return zip(images, masks, strict=True)


def _segment_shapes(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """Return the sizes to segment at: a tile's area, then doubled, to a little over its own."""
    coarsest = min(TILE / math.sqrt(math.prod(shape)), 1.0)
    scales = {min(coarsest * 2**level, ENLARGEMENT) for level in range(SEGMENT_SCALES)}
    cells = (np.outer(sorted(scales), shape) / SEGMENT_CELL + 1e-6).astype(int).clip(1)
    return [(rows, columns) for rows, columns in (cells * SEGMENT_CELL).tolist()]
