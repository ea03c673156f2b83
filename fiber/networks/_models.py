"""The four deep Hough networks as one class, and the U-Net (§3.3 and §4.5 of the fibre paper).

Both take (B, 1, H, W) pictures from `_tiles.even_out`.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from houghkit import Grid
from houghkit.angles import angle_from_theta
from houghkit.deep import deep_hough

from ._config import N_ANGLES, TILE, Config
from ._readout import Judge, Reading

# Few bins hold a line; and from here the sigmoid is convex, so that its mean rewards contrast.
INITIAL_BIN_LOGIT = -2.0
INITIAL_GAIN = 10.0


class Output(NamedTuple):
    """What a network makes of a batch. A part that it does not have is None."""

    logits: Tensor | None  # (B, 180), indexed by the fibre angle
    reading: Reading | None
    space: Tensor | None  # (B, Θ, R), the final Hough space Z
    ply: Tensor | None  # (B, 1, h, w), logits of the attention or of the mask


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    """Return a convolution with batch normalisation and ReLU."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - stride) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def block(*widths: int) -> nn.Sequential:
    """Return 3 × 3 layers that lead through the given channel counts."""
    return nn.Sequential(*(layer(*pair) for pair in pairwise(widths)))


def stem(width: int) -> nn.Sequential:
    """Return the compact layout's first layer. Its even size centres it on each 2 × 2 cell."""
    return layer(1, width, size=6, stride=2)


class SeamPad(nn.Module):
    """Pads (B, C, Θ, R) by a row of θ at each end, where θ = π is θ = 0 with ρ mirrored."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.rows = rows

    def forward(self, votes: Tensor) -> Tensor:
        before, after = votes[:, :, -self.rows :], votes[:, :, : self.rows]
        return torch.cat([before.flip(3), votes, after.flip(3)], dim=2)


def seam_layer(width: int) -> nn.Sequential:
    """Return a 3 × 3 layer in Hough space that wraps around the θ seam."""
    convolution = nn.Conv2d(width, width, 3, padding=(0, 1), bias=False)
    return nn.Sequential(SeamPad(1), convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True))


class Hourglass(nn.Module):
    """Pools down through `down`, comes back through `up`, and ends in one logit a pixel."""

    def __init__(
        self, down: Sequence[nn.Module], up: Sequence[nn.Module], width: int, *, skips: bool
    ) -> None:
        super().__init__()
        self.down, self.up = nn.ModuleList(down), nn.ModuleList(up)
        self.last = nn.Conv2d(width, 1, 1)
        self.skips = skips

    def forward(self, pictures: Tensor) -> Tensor:
        levels = [self.down[0](pictures)]
        for stage in self.down[1:]:
            levels.append(stage(functional.max_pool2d(levels[-1], 2, ceil_mode=True)))
        features = levels.pop()
        for stage in self.up:
            level = levels.pop()
            features = functional.interpolate(features, level.shape[2:])
            features = stage(torch.cat([features, level], dim=1) if self.skips else features)
        return self.last(features)


def hourglass(config: Config) -> Hourglass:
    """Return the attention network (Table 2), or the U-Net, which comes one level further up."""
    w, is_unet = config.width, not config.measures
    if config.layout == "paper":
        widths = [w, 2 * w, 4 * w, 8 * w]
        down = [block(inputs, outputs, outputs) for inputs, outputs in pairwise([1, *widths])]
        rising = widths[::-1] if is_unet else widths[:0:-1]
        up = [block(below + is_unet * level, level, level) for below, level in pairwise(rising)]
        return Hourglass(down, up, rising[-1], skips=is_unet)
    widths = [w, 3 * w // 2, 2 * w, 3 * w]
    down = [stem(w), *(block(inputs, outputs, outputs) for inputs, outputs in pairwise(widths))]
    rising = [3 * w, 2 * w, w, w // 2][: 3 + is_unet]
    up = [
        layer(below + level, outputs)
        for (below, outputs), level in zip(pairwise(rising), widths[-2::-1], strict=False)
    ]
    return Hourglass(down, up, rising[-1], skips=True)


def resized(logits: Tensor, shape: Sequence[int]) -> Tensor:
    """Return (B, 1, h, w) logits at another size."""
    return functional.interpolate(logits, tuple(shape), mode="bilinear")


class HoughNetwork(nn.Module):
    """DHN, Norm-DHN, Att-DHN or AttNorm-DHN, on pictures of 200 × 200."""

    weights: Tensor
    theta_of_angle: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        w, is_paper = config.width, config.layout == "paper"
        channels = w if is_paper else w // 2
        self.encoder = (
            nn.Sequential(
                block(1, w, w), nn.MaxPool2d(2), block(w, 2 * w, 2 * w), layer(2 * w, w, 1)
            )
            if is_paper
            else nn.Sequential(stem(w), layer(w, w), layer(w, channels, 1))
        )
        self.ply = hourglass(config) if config.attends else None
        self.grid = Grid((TILE // 2, TILE // 2), n_angles=N_ANGLES, rho_step=config.rho_step)
        last = nn.Conv2d(channels, 1, 1)
        assert last.bias is not None
        nn.init.constant_(last.bias, INITIAL_BIN_LOGIT)
        self.head = nn.Sequential(seam_layer(channels), seam_layer(channels), last)
        self.log_gain = nn.Parameter(
            torch.tensor(0.0 if is_paper else np.log(INITIAL_GAIN)).float()
        )
        self.judge = Judge()

        # Weighted by length, the mean over ρ ignores the empty bins, whose number varies with θ.
        lengths = torch.tensor(self.grid.lengths, dtype=torch.float32)
        weights = torch.ones_like(lengths) if is_paper else lengths
        self.register_buffer("weights", weights / weights.sum(1, keepdim=True), persistent=False)
        order = np.argsort(np.rint(angle_from_theta(self.grid.theta)) % N_ANGLES)
        self.register_buffer("theta_of_angle", torch.from_numpy(order), persistent=False)

    def forward(self, pictures: Tensor) -> Output:
        features, ply = self.encoder(pictures), None
        if self.ply is not None:
            ply = resized(self.ply(pictures), features.shape[2:])
            features = features * ply.sigmoid()  # Eq. 3
        votes = deep_hough(features, self.grid, normalize=self.config.normalizes)  # Eq. 4 to 6
        space = self.head(votes)[:, 0].sigmoid()
        scores = (space * self.weights).sum(2)[:, self.theta_of_angle]  # Eq. 7
        logits = self.log_gain.exp() * scores.logit(eps=1e-6)
        return Output(logits, self.judge(logits), space, ply)


class UNet(nn.Module):
    """The segmentation baseline, trained on masks."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.ply = hourglass(config)

    def forward(self, pictures: Tensor) -> Output:
        return Output(None, None, None, self.ply(pictures))


Model = HoughNetwork | UNet


def build(config: Config) -> Model:
    """Return an untrained network, in the memory layout that convolutions are fastest in."""
    model = HoughNetwork(config) if config.measures else UNet(config)
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
