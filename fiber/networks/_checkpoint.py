"""The state of a training run, and the file from which it resumes."""

import statistics
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from ._models import Model
from ._recipe import Recipe
from ._storage import read, write

_KIND = "a checkpoint"


class Checkpoint:
    """A model and its optimisers, the best weights so far, and how the run has gone."""

    def __init__(
        self, out: Path, recipe: Recipe, model: Model, steppers: list[torch.optim.Optimizer]
    ) -> None:
        self.out, self.path = out, out.with_name(f"{out.name}.checkpoint")
        self.recipe, self.model, self.steppers = recipe, model, steppers
        self.step = 0
        self.losses: list[float] = []  # since the last validation
        self.history: list[dict[str, float]] = []
        self.best: dict[str, Tensor] = {}

    def record(self, scores: dict[str, float]) -> dict[str, float]:
        """Add a validation to the history, and keep the weights if they are the best so far."""
        if all(scores["loss"] < row["loss"] for row in self.history):
            self.best = {name: tensor.clone() for name, tensor in self.model.state_dict().items()}
        self.history.append(
            {"step": self.step, "train_loss": statistics.fmean(self.losses), **scores}
        )
        self.losses = []
        return self.history[-1]

    def save(self) -> None:
        """Write the checkpoint."""
        groups = {"model": self.model.state_dict(), "best": self.best}
        for index, stepper in enumerate(self.steppers):
            for parameter, state in stepper.state_dict()["state"].items():
                groups[f"optimizer{index}/{parameter}"] = state
        write(
            self.path,
            _KIND,
            {
                f"{key}/{name}": part
                for key, group in groups.items()
                for name, part in group.items()
            },
            recipe=asdict(self.recipe),
            step=self.step,
            losses=self.losses,
            history=self.history,
        )

    def resume(self, overwrite: bool) -> None:
        """Take up an interrupted run of the same recipe. Refuse to replace other work unasked."""
        if self.out.is_dir():
            raise ValueError(f"{self.out} is a folder: name a file, such as model.safetensors")
        try:
            if self.path.exists():
                self._load()
            elif self.out.exists():
                raise ValueError(f"{self.out} exists")
        except ValueError as error:
            if not overwrite:
                raise ValueError(f"{error}; --overwrite starts afresh and replaces it") from None

    def _load(self) -> None:
        tensors, facts = read(self.path, _KIND)
        stored, asked = facts.get("recipe"), asdict(self.recipe)
        # A setting that the file does not name is taken as it is asked for.
        if not isinstance(stored, dict) or asked | stored != asked:
            raise ValueError(f"{self.path} belongs to a run with other settings")
        try:
            self.step, self.losses, self.history = facts["step"], facts["losses"], facts["history"]
            self.model.load_state_dict(_under("model", tensors))
        except (KeyError, RuntimeError) as error:
            raise OSError(f"{self.path} does not fit this run: {error}") from None
        self.best = _under("best", tensors)
        for index, stepper in enumerate(self.steppers):
            saved = stepper.state_dict()
            for parameter in saved["param_groups"][0]["params"]:
                if state := _under(f"optimizer{index}/{parameter}", tensors):
                    saved["state"][parameter] = state
            stepper.load_state_dict(saved)


def _under(key: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    prefix = f"{key}/"
    return {name[len(prefix) :]: part for name, part in tensors.items() if name.startswith(prefix)}
