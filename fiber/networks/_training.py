"""The training loop: optimises, validates, keeps the best weights, and survives being killed."""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from houghkit._support.checks import check_range
from houghkit._support.progress import track

from .._evaluation.metrics import score_angles, score_masks
from ._checkpoint import Checkpoint
from ._config import NAMES, TILE
from ._curves import plot_curves
from ._devices import pick_device, processes, shared
from ._examples import Batches, Example, Source, sources, stacked
from ._losses import loss
from ._models import HoughNetwork, Model, build, resized
from ._optimizer import optimizers
from ._recipe import Recipe
from ._storage import load_weights, save_weights, shipped

VALIDATIONS = 10  # in a run, unless they would be closer than the next figure
LEAST_INTERVAL = 25  # steps
CHECKPOINT_SECONDS = 30.0
WARM_UP_STEPS = 20
DECAY_SHARE = 0.7  # the compact preset's rate falls to zero over this share of the steps
MAX_GRADIENT = 2.0
MAX_WORKERS = 256

Row = dict[str, float]


def run(
    recipe: Recipe,
    out: str | os.PathLike[str],
    device_name: str | None,
    workers: int,
    overwrite: bool,
    report: Callable[[Row], None] | None,
) -> list[Row]:
    """Do `fiber.networks.train`."""
    check_range("workers", workers, 0, MAX_WORKERS)
    recipe, out = recipe.completed(), Path(out)
    assert recipe.steps and recipe.batch and recipe.rate
    with processes(pick_device(device_name)) as (rank, world, device), torch.random.fork_rng([]):
        if recipe.batch % world:
            raise ValueError(f"a batch of {recipe.batch} cannot be shared by {world} processes")
        # Nothing is drawn on a GPU, so the caller's generators there are left alone.
        torch.default_generator.manual_seed(recipe.seed)
        model, commands = _first_model(recipe)
        if isinstance(model, HoughNetwork):  # Eq. 8 has no gain
            model.log_gain.requires_grad_(recipe.preset != "paper")
        commands.append(recipe.command(out.name))
        training, validation, count = sources(recipe, model.config)
        steppers = optimizers(model.to(device), recipe.preset, recipe.rate)
        state = Checkpoint(out, recipe, model, steppers)
        state.resume(overwrite)
        parallel = shared(model) if world > 1 else model
        if rank == 0:
            state.save()  # an unwritable folder shows now, not after the first hour
            held_out = _held_out(validation, count, recipe.batch // world)

        batches = torch.utils.data.DataLoader(
            Batches(training, recipe.batch, range(rank, recipe.batch, world)),
            batch_size=None,
            sampler=range(state.step, recipe.steps),
            num_workers=workers,
        )
        interval = max(math.ceil(recipe.steps / VALIDATIONS), LEAST_INTERVAL)
        saved = time.monotonic()
        for batch in batches if rank else track(batches, recipe.steps - state.step, "training"):
            if isinstance(batch, Exception):
                raise batch
            for stepper in steppers:
                stepper.param_groups[0]["lr"] = recipe.rate * _pace(recipe, state.step)
            state.losses.append(_learn(parallel, steppers, _moved(batch, device), recipe.preset))
            state.step += 1
            if rank:
                continue
            is_due = state.step % interval == 0 or state.step == recipe.steps
            if is_due:
                row = state.record(_validate(model, held_out, device, recipe.preset))
                _publish(state, out, commands)
                if report:
                    report(row)
            if is_due or time.monotonic() - saved > CHECKPOINT_SECONDS:
                state.save()
                saved = time.monotonic()
        if rank == 0:
            _publish(state, out, commands)
            plot_curves(state.history, out.with_suffix(".curves.png"))
            state.path.unlink()
    return state.history


def _first_model(recipe: Recipe) -> tuple[Model, list[str]]:
    if recipe.start is None:
        return build(recipe.config()), []
    model, commands = load_weights(shipped(recipe.start) if recipe.start in NAMES else recipe.start)
    recipe.config(model.config)
    return model, commands


def _pace(recipe: Recipe, step: int) -> float:
    """Return the share of the highest learning rate to use at a step."""
    assert recipe.steps
    if recipe.preset == "paper":
        return 1.0
    return min((step + 1) / WARM_UP_STEPS, 1.0, (1 - step / recipe.steps) / DECAY_SHARE)


def _moved(batch: Example, device: torch.device) -> Example:
    picture = batch.picture.to(device, memory_format=torch.channels_last)
    return Example(picture, batch.angle.to(device), batch.ply.to(device))


def _learn(
    model: nn.Module, steppers: list[torch.optim.Optimizer], batch: Example, preset: str
) -> float:
    model.train().zero_grad()
    value = loss(model(batch.picture), batch, preset)
    value.backward()
    limit = math.inf if preset == "paper" else MAX_GRADIENT
    if not nn.utils.clip_grad_norm_(model.parameters(), limit).isfinite():
        raise ValueError("training diverged: try a lower --rate")
    for stepper in steppers:
        stepper.step()
    return value.item()


def _held_out(source: Source, count: int, size: int) -> list[tuple[Example, list]]:
    """Return the validation batches, each with its true masks."""
    made = [source(number) for number in range(count)]
    groups = (zip(*made[first : first + size], strict=True) for first in range(0, count, size))
    return [(stacked(examples), list(masks)) for examples, masks in groups]


@torch.no_grad()
def _validate(
    model: Model, held_out: list[tuple[Example, list]], device: torch.device, preset: str
) -> Row:
    """Score the model. True masks are only reported on: the loss picks the best weights."""
    model.eval()
    losses: list[float] = []
    pairs: list[Tensor] = []
    overlaps: list[float] = []
    for batch, masks in held_out:
        batch = _moved(batch, device)
        output = model(batch.picture)
        losses += [loss(output, batch, preset).item()] * len(masks)
        if output.reading is not None:
            pairs += torch.column_stack([batch.angle, output.reading.angle])[~batch.angle.isnan()]
        if output.ply is not None:
            found = (resized(output.ply, (TILE, TILE))[:, 0] > 0).cpu().numpy()
            overlaps += [
                score_masks(mask > 0.5, guess)[0]
                for mask, guess in zip(masks, found, strict=True)
                if mask is not None and mask.any()
            ]
    row = {"loss": float(np.mean(losses))}
    if pairs:
        row["median_error"] = score_angles(*torch.stack(pairs).T.cpu().numpy())["median"]
    if overlaps:
        row["iou"] = float(np.mean(overlaps))
    return row


def _publish(state: Checkpoint, out: Path, commands: list[str]) -> None:
    save_weights(out, state.model.config, state.best, commands)
