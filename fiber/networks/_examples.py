"""Training examples, from generated scenes or a labelled folder.

Every batch is a function of the seed and its step alone. So a run resumes exactly, and neither
the number of processes nor that of workers changes what is learnt from.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from houghkit._support.grey import standard_grey

from .. import scenes
from ._agreement import agreement
from ._config import TILE, Config
from ._recipe import Recipe
from ._tiles import Grey, Mask, cut, even_out, view, windows
from ._wide import make_bare, make_ply

# Shares of the "mixed" stream. Mould is hardest, and only there do masks have edges.
MIXTURE = {
    "normal": 0.11,
    "longline": 0.16,
    "background": 0.46,
    "both": 0.14,
    "glass": 0.02,
    "no fibres": 0.11,
}
SMALL_SHARE = 0.15  # of its scenes without mould: smaller than a tile, so enlarged or padded
MASKED_SHARE = 0.1  # likewise: seen through a user's mask
UNMATCHED_SHARE = 0.2  # of its scenes with mould: brighter or darker than the ply
STITCHED_SHARE = 0.35  # of the "stitched" stream's plies, beyond those that are stitched anyway
# Shares of the "wide" stream. The "stitched" scenes keep what a network knew of them.
WIDE_MIXTURE = {"stitched": 0.42, "ply": 0.51, "bare": 0.07}
SQUARE_SHARE = 0.15  # of its plies: laid along the axes, where a sensor's banding runs too
TRAINING_SEEDS = (2**32, 2**40)  # clear of the seeds that users type and those of `fiber synth`
# Making a scene costs as much as learning from it, so each is shown in several of its 8 poses.
SHOWINGS = 3
SHUFFLED = 384  # consecutive examples whose showings are mixed
HELD_OUT_SHARE = 0.2  # of a folder that has no val split


class Example(NamedTuple):
    """A tile and what is known about it. In a batch each is a tensor with one more axis."""

    picture: Any  # (1, 200, 200)
    angle: Any  # NaN without fibres
    ply: Any  # (1, h, w): the U-Net's mask, the attention's `agreement`, or nothing


class Source:
    """Examples by number: generated scenes of one kind, or tiles of labelled photographs.

    `replay` is a kind of scenes, and the share of the photographs' turns that they take.
    """

    def __init__(
        self,
        pictures: str | Sequence[scenes.Sample],
        config: Config,
        seed: Sequence[int],
        replay: tuple[str, float] = ("mixed", 0.0),
    ):
        self.pictures, self.config, self.seed, self.replay = pictures, config, tuple(seed), replay

    def __call__(self, number: int) -> tuple[Example, Grey | None]:
        """Return an example, and apart from it the true mask, if there is one."""
        rng = np.random.default_rng([*self.seed, number])
        visible = None
        truth: Mask | None
        kind, share = self.replay
        replayed = int(number * share)  # before this one; the photographs still come in turn
        if isinstance(self.pictures, str):
            picture, angle, truth, visible = _scene(self.pictures, rng, self.config)
        elif int((number + 1) * share) > replayed:
            picture, angle, truth, visible = _scene(kind, rng, self.config)
        else:
            sample = self.pictures[(number - replayed) % len(self.pictures)]
            (picture, truth), angle = sample.read(), sample.angle
        try:
            grey, _ = standard_grey(picture, None)
        except ValueError as error:  # only a file can hold NaN
            raise ValueError(f"{sample.file}: {error}") from None
        choices = windows(picture.shape, visible)
        window = choices[rng.integers(len(choices))]
        blank = np.zeros((TILE, TILE), np.float32)
        seen = blank if grey is None else even_out(*view(grey, visible, window))
        mask = None if truth is None else cut(truth, window).clip(0, 1)
        if self.config.measures:
            ply = agreement(seen, angle) if self.config.attends else np.zeros((1, 1), np.float32)
        else:
            assert mask is not None
            ply = mask
        return Example(seen[None], np.float32(angle), ply[None]), mask


def sources(recipe: Recipe, config: Config) -> tuple[Source, Source, int]:
    """Return the examples to learn from, those to validate on, and the number of the latter."""
    training: str | list[scenes.Sample] = recipe.scenes
    validation, count = training, recipe.validation
    if recipe.data is not None:
        training, validation = _split(recipe.data, config, np.random.default_rng(recipe.seed))
        count = min(count, len(validation))
    seed, replay = recipe.seed, (recipe.scenes, recipe.replay or 0.0)
    return Source(training, config, (seed, 0), replay), Source(validation, config, (seed, 1)), count


def _split(
    folder: str, config: Config, rng: Generator
) -> tuple[list[scenes.Sample], list[scenes.Sample]]:
    samples = [sample for sample in scenes.read_dataset(folder) if sample.split != "test"]
    for sample in samples:
        if not config.measures and sample.mask is None:
            raise ValueError(f"unet learns from masks, but the labels give none for {sample.file}")
        if config.measures and not math.isnan(sample.weft_angle):
            raise ValueError(f"{sample.file} is cloth, but a network learns one angle a picture")
    samples = [samples[index] for index in rng.permutation(len(samples))]
    training = [sample for sample in samples if sample.split != "val"]
    validation = [sample for sample in samples if sample.split == "val"]
    if not validation:
        count = math.ceil(HELD_OUT_SHARE * len(samples))
        training, validation = samples[count:], samples[:count]
    if not training:
        raise ValueError(f"{folder} needs a picture to train on and another to validate on")
    return training, validation


def _scene(kind: str, rng: Generator, config: Config) -> tuple[Any, float, Mask, Mask | None]:
    """Return a picture, its angle, its ply, and the part that may be looked at."""
    angle, seed = rng.uniform(0, 180), int(rng.integers(*TRAINING_SEEDS))
    options: dict[str, Any] = {"seed": seed}
    visible = None
    if kind == "wide":
        kind = str(rng.choice(list(WIDE_MIXTURE), p=list(WIDE_MIXTURE.values())))
    if kind == "ply":
        if rng.random() < SQUARE_SHARE:
            angle = rng.normal(0, 1)
        picture, ply = make_ply(rng, angle, straight=config.measures)
        return picture, angle, ply, None
    if kind == "bare":
        return make_bare(rng), math.nan, np.zeros((TILE, TILE), bool), None
    if kind in ("mixed", "stitched"):
        add_stitches = kind == "stitched" and rng.random() < STITCHED_SHARE
        kind = str(rng.choice(list(MIXTURE), p=list(MIXTURE.values())))
        if add_stitches and kind in scenes.KINDS:
            options["stitched"] = True
        chance = rng.random()
        if kind in ("background", "both"):
            if chance < UNMATCHED_SHARE:
                options |= {
                    "mold_brightness": 4 ** rng.uniform(-1, 1),
                    "share": rng.uniform(0.1, 0.8),
                }
        elif chance < SMALL_SHARE:
            options["size"] = tuple(rng.integers(TILE // 5, TILE, 2).tolist())
        elif chance < SMALL_SHARE + MASKED_SHARE:
            _, visible = scenes.make_scene("background", 0, seed=seed, share=rng.uniform(0.1, 0.9))
    if kind == "no fibres":
        picture = scenes.make_directionless(str(rng.choice(scenes.DIRECTIONLESS_KINDS)), **options)
        return picture, math.nan, np.zeros(picture.shape, bool), visible
    picture, ply = scenes.make_scene(kind, angle, **options)
    return picture, angle, ply if visible is None else ply & visible, visible


def posed(example: Example, pose: int) -> Example:
    """Return an example in one of the eight poses of a square."""
    picture, angle, ply = example
    if pose >= 4:
        picture, angle, ply = picture[..., ::-1], -angle, ply[..., ::-1]
    picture, ply = (np.rot90(part, pose, axes=(1, 2)) for part in (picture, ply))
    return Example(picture, (angle + 90 * pose) % 180, ply)


def stacked(examples: Sequence[Example]) -> Example:
    """Return examples as a batch."""
    parts: list[Tensor] = [torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True)]
    return Example(*parts)


class Batches(torch.utils.data.Dataset[Example | Exception]):
    """The batch of each step; of `size` examples this process takes the `slots`."""

    def __init__(self, source: Source, size: int, slots: range) -> None:
        self.source, self.size, self.slots = source, size, slots
        self.group = -1
        self.made: dict[int, Example] = {}

    def __getitem__(self, step: int) -> Example | Exception:
        try:
            return stacked([self._example(step * self.size + slot) for slot in self.slots])
        except (ValueError, OSError) as error:
            return error  # raised in a worker, its message would be buried in a traceback

    def _example(self, position: int) -> Example:
        group, place = divmod(position, SHUFFLED * SHOWINGS)
        if group != self.group:
            rng = np.random.default_rng([*self.source.seed, group, 1])
            self.order = rng.permutation(SHUFFLED * SHOWINGS)
            self.poses = rng.permuted(np.tile(np.arange(8), (SHUFFLED, 1)), axis=1)
            self.group, self.made = group, {}
        member, showing = divmod(int(self.order[place]), SHOWINGS)
        if member not in self.made:
            self.made[member], _ = self.source(group * SHUFFLED + member)
        return posed(self.made[member], int(self.poses[member, showing]))
