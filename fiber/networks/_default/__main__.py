"""Fit the default method's weights. An interrupted run resumes when its command is given again."""

import argparse
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from baselines.fitting import WEIGHTS, Network
from houghkit._support.files import written_whole

from .descent import Descent
from .examples import make_example
from .judge import fit_judge, make_case, trials
from .model import MapNet
from .sorter import fit_sorter, make_lesson

BATCH = 10
# An example serves in several steps, since drawing it costs as much as a quarter of a step.
POOL = 16_000
STEPS_AN_EXAMPLE = {256: 1, 512: 16}  # by its side
LARGE_EVERY = 8  # steps
HEAD_START = 1500  # steps' worth of examples with which the pool begins
# The last part of a run draws on a smaller, fresh pool, of which this share is hard faults.
FINISH, FINISH_POOL, DRILLS = 0.69, 4000, 0.4
CHECKPOINT_EVERY = 1000


def train(model: MapNet, steps: int, seed: int, checkpoint: Path) -> None:
    """Fit the network, carrying on from `checkpoint` if that is of the same run."""
    descent, first, losses = Descent(model), 0, []
    parts = [model, *descent.optimizers]
    if checkpoint.exists() and (saved := torch.load(checkpoint))["run"] == (steps, seed):
        first = saved["step"]
        for part, state in zip(parts, saved["parts"], strict=True):
            part.load_state_dict(state)  # type: ignore[attr-defined]
    example = lru_cache(POOL * 11 // 10)(partial(make_example, seed))
    for step in range(first, steps):
        rng = np.random.default_rng([seed, step])
        side = 512 if step % LARGE_EVERY == LARGE_EVERY - 1 else 256
        newest = (step + min(HEAD_START, steps)) // STEPS_AN_EXAMPLE[side] + 1
        pool, drills = (POOL, 0.0) if step < FINISH * steps else (FINISH_POOL, DRILLS)
        indices = rng.integers(max(newest - pool // STEPS_AN_EXAMPLE[side], 0), newest, BATCH)
        batch = [example(index, side, drills) for index in indices.tolist()]
        losses.append(descent.step(batch, rng, step / steps))
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps:
            print(f"step {step + 1}: loss {np.mean(losses[-CHECKPOINT_EVERY:]):.3f}", flush=True)
            states = [part.state_dict() for part in parts]  # type: ignore[attr-defined]
            with written_whole(checkpoint) as draft:
                torch.save({"run": (steps, seed), "step": step + 1, "parts": states}, draft)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="by default the shipped weights")
    parser.add_argument("--checkpoint", type=Path, default=Path("out/default-method.pt"))
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--cases", type=int, default=8000, help="pictures to fit the judge on")
    parser.add_argument("--lessons", type=int, default=10_000, help="and the sorter")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.manual_seed(given.seed)
    model = MapNet()
    train(model, given.steps, given.seed, given.checkpoint)

    weights = {name: values.half().contiguous() for name, values in model.state_dict().items()}
    network = _network(weights)
    cases = (make_case(given.seed, index) for index in range(given.cases))
    rows = [
        row for index, case in enumerate(cases) for row in trials(network, case, index % 2 == 0)
    ]
    torch.manual_seed(given.seed)
    weights |= fit_judge(np.array(rows))

    network = _network(weights)
    lessons = [make_lesson(network, given.seed, index) for index in range(given.lessons)]
    weights |= fit_sorter(lessons, given.seed)
    recipe = " ".join(
        f"--{key} {vars(given)[key]}" for key in ("steps", "cases", "lessons", "seed")
    )
    with written_whole(given.out) as draft:
        save_file(weights, draft, {"recipe": recipe})


def _network(weights: dict[str, torch.Tensor]) -> Network:
    return Network({name: values.numpy() for name, values in weights.items()})


if __name__ == "__main__":
    main()
