"""All that decides the result of a training run. No torch here."""

import shlex
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from houghkit._support.checks import check_choice, check_range

from ..scenes._kinds import KINDS
from ._config import WIDTHS, Config

SCENES = ("mixed", "stitched", "wide", *KINDS)
MAX_STEPS = 10_000_000
MAX_BATCH = 1024
REPLAY = 0.5  # half of each batch is left for the photographs
MAX_REPLAY = 0.95
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Recipe:
    """How to train a network. What is left as None comes from the preset.

    Attributes
    ----------
    model : str
        One of `NAMES`; "attnorm_dhn" unless `start` holds another.
    preset : {"compact", "paper"}
        "paper" is §4.1.2: Adam at a constant 1e-3, the loss of Eq. 8, batches of 64, 500 of them
        or 1000 with mould, the paper's layout. "compact" learns more from each second.
    start : str
        The name of a shipped network, or a weights file, to go on from. It fixes the architecture.
    data : str
        A folder with a labels.csv. Without it, scenes are generated as they are needed.
    scenes : str
        Which scenes: one of `fiber.scenes.KINDS`, or "mixed" for all four with a few glass plies
        and pictures without fibres, "stitched" for that mixture with more stitched fabric, or
        "wide" for those beside many more materials, outlines and backgrounds.
    steps, batch, rate, seed
        The number of batches, their size over all processes, the highest learning rate, and the
        seed of the first weights and of the data.
    width, rho_step
        As in `Config`.
    validation : int
        The most pictures to validate on.
    replay : float
        With `data`, the share of the training examples that are generated `scenes`, so that a
        network keeps what it knew. By default a half with `start`, and else none.
    """

    model: str | None = None
    preset: str = "compact"
    start: str | None = None
    data: str | None = None
    scenes: str = "mixed"
    steps: int | None = None
    batch: int | None = None
    rate: float | None = None
    seed: int = 0
    width: int | None = None
    rho_step: float | None = None
    validation: int = 128
    replay: float | None = None

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, WIDTHS)
        check_choice("scenes", self.scenes, SCENES)
        self.config()
        if self.replay is not None and self.data is None:
            raise ValueError("replay mixes generated scenes into data: give both, or neither")
        for name, least, most in (
            ("steps", 1, MAX_STEPS),
            ("batch", 1, MAX_BATCH),
            ("rate", 1e-8, 1.0),
            ("seed", 0, MAX_SEED),
            ("validation", 1, 10_000),
            ("replay", 0.0, MAX_REPLAY),
        ):
            if getattr(self, name) is not None:
                vars(self)[name] = check_range(name, getattr(self, name), least, most)

    def config(self, started: Config | None = None) -> Config:
        """Return the architecture, which must be that of the weights it starts from."""
        asked: dict[str, Any] = {"name": self.model, "width": self.width, "rho_step": self.rho_step}
        asked = {name: value for name, value in asked.items() if value is not None}
        config = replace(started or Config(layout=self.preset, width=WIDTHS[self.preset]), **asked)
        if started not in (None, config):
            raise ValueError(f"{self.start} holds {started}: leave out what differs from it")
        return config

    def completed(self) -> Self:
        """Return the recipe with the steps, batch, rate and replay filled in."""
        if self.preset == "paper":
            steps, batch, rate = 500 if self.scenes in ("normal", "longline") else 1000, 64, 1e-3
        else:
            steps, batch, rate = 2000, 8, 3e-3 if self.start else 1e-2
        replay = REPLAY if self.replay is None and self.start and self.data else self.replay
        return replace(
            self,
            steps=self.steps or steps,
            batch=self.batch or batch,
            rate=self.rate or rate,
            replay=replay,
        )

    def command(self, out: str) -> str:
        """Return the command that follows this recipe. Weights get shared, so it has no paths."""
        words = ["fiber", "train", out]
        for name, value in asdict(self).items():
            if value is not None and not (name == "scenes" and self.data and not self.replay):
                if name in ("data", "start"):
                    value = Path(value).name or Path(value).absolute().name
                words += [f"--{name.replace('_', '-')}", str(value)]
        return shlex.join(words)
