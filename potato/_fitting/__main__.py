"""Fit the finder's weights. An interrupted run resumes when its command is given again."""

import argparse
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from houghkit._support.files import written_whole
from houghkit._support.layers import ONE
from houghkit._support.muon import Muon

from .._finding.network import OUTPUTS, WEIGHTS, inputs_of
from .._paper.colour import Bytes
from .camera import vary
from .model import UNet
from .scene import Scene, make_scene
from .textures import Dice

STEPS, BATCH, RATE = 20_000, 10, 0.002
DECAY = 0.25  # of the weights: with no normalisation, Muon would grow them until layers die
SHAPES = [(128, 128), (80, 112), (112, 128), (112, 176), (64, 128)]  # steps take these in turn
# A scene serves in several steps, since drawing it costs as much as learning from it.
NEW_A_STEP, POOL, HEAD_START = 2, 2000, 100  # the last two count scenes of each shape
HINTED = 0.2  # of the examples come with a colour model's answer
WARM_UP, COOL_DOWN = 0.02, 0.7  # shares of the steps
OUTPUT_WEIGHTS = (1, 1, 0.5, 0.3)
CHECKPOINT_EVERY = 1000


def batch(scene: Callable[[int], Scene], seed: int, step: int) -> tuple[Tensor, Bytes]:
    """Return a step's inputs and labels: recent scenes of one shape, flipped and recoloured."""
    dice, (turn, kind) = Dice(seed, step, 1), divmod(step, len(SHAPES))
    newest, is_transposed = HEAD_START + NEW_A_STEP * turn, dice.chance(0.5)
    inputs, labels = [], []
    for number in dice.rng.integers(max(newest - POOL, 0), newest, BATCH).tolist():
        rgb, hint, truth, _ = scene(number * len(SHAPES) + kind)
        flips = np.s_[:: dice.pick([1, -1]), :: dice.pick([1, -1])]
        both = inputs_of(vary(dice, rgb), hint if dice.chance(HINTED) else None)
        inputs.append(both.view(np.int64)[flips])
        labels.append(truth[flips])
    order = (0, 2, 1, 3) if is_transposed else (0, 1, 2, 3)
    x, y = (np.ascontiguousarray(np.stack(each).transpose(order)) for each in (inputs, labels))
    return torch.from_numpy(x.view(np.int16)).permute(0, 3, 1, 2) / ONE, y


def back_propagate(logits: Tensor, labels: Bytes) -> float:
    """Descend the weighted cross-entropy of all outputs, and return their mean squared error."""
    planes = cv2.split(labels.reshape(-1, 1, OUTPUTS + 1))
    truth = torch.from_numpy(cv2.merge(planes[:OUTPUTS])).view(-1) / 255
    weights = cv2.merge([planes[OUTPUTS] * np.float32(w / 16 / len(truth)) for w in OUTPUT_WEIGHTS])
    flat = logits.permute(0, 2, 3, 1).reshape(-1)
    errors = flat.detach().sigmoid().sub_(truth)  # the gradient, at a fifth of autograd's cost
    flat.backward(errors * torch.from_numpy(weights).view(-1))
    return float(errors @ errors) / len(errors)


def train(model: UNet, steps: int, seed: int, checkpoint: Path) -> None:
    """Fit the network, carrying on from `checkpoint` if that is of the same run."""
    kernels = [p for p in model.parameters() if p.ndim == 4]
    biases = [p for p in model.parameters() if p.ndim == 1]
    optimizers = [Muon(kernels, RATE, DECAY), torch.optim.Adam(biases, RATE, betas=(0.9, 0.99))]
    parts: list[UNet | torch.optim.Optimizer] = [model, *optimizers]
    first, errors = 0, []
    if checkpoint.exists() and (saved := torch.load(checkpoint))["run"] == (steps, seed):
        first = saved["step"]
        for part, state in zip(parts, saved["parts"], strict=True):
            part.load_state_dict(state)

    @lru_cache(POOL * len(SHAPES) * 5 // 4)
    def scene(index: int) -> Scene:
        return make_scene(seed, index, SHAPES[index % len(SHAPES)])

    for step in range(first, steps):
        inputs, labels = batch(scene, seed, step)
        model.zero_grad()
        errors.append(back_propagate(model(inputs), labels))
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        rate = RATE * min(step / steps / WARM_UP + 0.01, 1, (1 - step / steps) / COOL_DOWN)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps:
            print(f"step {step + 1}: error {np.mean(errors[-CHECKPOINT_EVERY:]):.5f}", flush=True)
            states = [part.state_dict() for part in parts]
            with written_whole(checkpoint) as draft, draft.open("wb") as file:
                torch.save({"run": (steps, seed), "step": step + 1, "parts": states}, file)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS, help="by default the shipped weights")
    parser.add_argument("--checkpoint", type=Path, default=Path("out/potato-finder.pt"))
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args(arguments)
    torch.set_flush_denormal(True)
    torch.manual_seed(given.seed)
    model = UNet().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    train(model, given.steps, given.seed, given.checkpoint)
    with written_whole(given.out) as draft:
        save_file(model.weights(), draft, {"recipe": f"--steps {given.steps} --seed {given.seed}"})


if __name__ == "__main__":
    main()
