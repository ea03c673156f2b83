"""The network behind the map of directions, in torch. `baselines` runs it without torch.

It is equivariant to quarter turns and flips (Cohen and Welling, 2016): turning the picture
permutes each layer's channels. So it learns from each example as from eight.
"""

import math
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.fitting import BINS, INPUT_SCALE, OUTPUTS

RINGS = 3
_GROUP = list(product(range(2), range(4)))  # a flip, then so many quarter turns


def _moved(kernel: Tensor, flip: int, turns: int) -> Tensor:
    return (kernel.flip(-1) if flip else kernel).rot90(turns, (-2, -1))


def _permutations(eights: int, fours: int, ones: int) -> Tensor:
    """Return (8, C) where each symmetry takes each channel.

    Channels come in sets of eight, in sets of four that a half turn leaves alone, and singly.
    """
    rows = []
    for flip, turns in _GROUP:
        row: list[int] = []
        for period in [4] * eights + [2] * fours:
            moved = [
                (flip ^ own_flip) * period + (turns + (-own if flip else own)) % period
                for own_flip, own in product(range(2), range(period))
            ]
            row += [len(row) + place for place in moved]
        rows.append([*row, *range(len(row), len(row) + ones)])
    return torch.tensor(rows)


def _output_permutations() -> Tensor:
    bins = torch.arange(BINS)
    turned = [((-bins if flip else bins) + turns * BINS // 2) % BINS for flip, turns in _GROUP]
    return torch.stack([torch.cat([row, torch.arange(BINS, OUTPUTS)]) for row in turned])


def _rings(count: int) -> Tensor:
    """Return the permutations of channels that come in rings, a channel for each direction."""
    return torch.cat([_output_permutations()[:, :BINS] + BINS * ring for ring in range(count)], 1)


def _normalised(features: Tensor) -> Tensor:
    last = features.permute(0, 2, 3, 1)
    return functional.layer_norm(last, last.shape[3:], eps=0.01).permute(0, 3, 1, 2).relu()


class MapNet(nn.Module):
    """One octave's cells of 8 pixels, from its band and from what the next coarser one found.

    The Hough layer's rings know the angles, and the convolutions know the material and its edges.
    """

    def __init__(self) -> None:
        super().__init__()
        band, filters = _permutations(0, 0, 1), _permutations(4, 0, 0)
        cells, deep = _permutations(2, 7, 4), _permutations(3, 9, 4)
        state = _permutations(1, 13, 4)
        self._orbits: list[tuple[Tensor, Tensor]] = []
        self.filters = self._convolution(band, filters, 8, 4)
        self.filters.weight.data = _gabors().flatten()[self._orbits[0][1]].view(-1, 1, 8, 8)
        self.cells = self._convolution(filters, cells, 2, 2)
        self.down = self._convolution(cells, deep, 2, 2)
        self.coarser = self._convolution(state, deep)
        self.context1 = self._convolution(deep, deep, 3, gain=0.5)
        self.context2 = self._convolution(deep, deep, 3, gain=0.5)
        self.up = self._convolution(deep, state, 2, 2, transposed=True)
        self.skip = self._convolution(cells, state, gain=0.5)
        self.head = self._convolution(state, _output_permutations(), gain=0.2)
        self.head.bias.data[:BINS] = -2.7  # the log odds of any one direction

        self.ring_in, self.ring_coarser = self._circulant(3, RINGS), self._circulant(1, RINGS)
        self.ring_mid = self._circulant(RINGS, RINGS, 0.5)
        self.ring_out = self._circulant(RINGS, 1, 0.3)
        self.from_rings = self._convolution(_rings(RINGS), deep, gain=0.5)
        self.to_rings = self._convolution(deep, _rings(RINGS), gain=0.5)

    def forward(self, band: Tensor, hough: Tensor, coarser: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the logits and the state, for a (B, 1, H, W) band with sides in sixteens."""
        cells = _normalised(self.cells(self.filters(band * INPUT_SCALE).abs()))
        rings, deep = self.ring_in(hough), self.down(cells)
        if coarser is not None:
            rings = rings + self.ring_coarser(coarser[:, -BINS:])
            deep = deep + self.coarser(coarser[:, :-BINS])
        deep = deep + self.from_rings(rings.relu())
        deep = deep + self.context1(_normalised(deep))
        deep = _normalised(deep + self.context2(_normalised(deep)))
        rings = rings + functional.avg_pool2d(rings.relu(), 3, 1, 1) + self.to_rings(deep)
        rings = self.ring_out((rings + self.ring_mid(rings.relu())).relu())
        rings = functional.interpolate(rings, scale_factor=2, mode="bilinear")
        state = (self.up(deep) + self.skip(cells)).relu()
        logits = self.head(state) + functional.pad(rings, (0, 0, 0, 0, 0, OUTPUTS - BINS))
        return logits, torch.cat([state, logits[:, :BINS].sigmoid()], 1)

    @torch.no_grad()
    def symmetrise(self, gradients: bool) -> None:
        """Average each weight, or its gradient, with those that the symmetries make it equal."""
        for parameter, orbit in self._orbits:
            values = parameter.grad if gradients else parameter
            assert values is not None
            means = torch.bincount(orbit, values.flatten()) / torch.bincount(orbit)
            values.copy_(means[orbit].view(values.shape))

    def _convolution(
        self,
        before: Tensor,
        after: Tensor,
        side: int = 1,
        stride: int = 1,
        gain: float = 1.0,
        transposed: bool = False,
    ) -> Any:
        kind = nn.ConvTranspose2d if transposed else nn.Conv2d
        layer = kind(before.shape[1], after.shape[1], side, stride, (side - stride) // 2)
        places = torch.arange(layer.weight.numel()).view(layer.weight.shape)
        first, second = (before, after) if transposed else (after, before)
        images = [
            _moved(places[first[g]][:, second[g]], flip, turns if flip else -turns)
            for g, (flip, turns) in enumerate(_GROUP)
        ]
        scale = gain / math.sqrt(before.shape[1] * (1 if transposed else side**2))
        return self._tied(layer, torch.stack(images).amin(0), after.amin(0), scale)

    def _circulant(self, before: int, after: int, gain: float = 1.0) -> Any:
        """Mix rings by a circular convolution, the same at every direction."""
        ring, own, source, other = torch.meshgrid(
            *map(torch.arange, (after, BINS, before, BINS)), indexing="ij"
        )
        apart = ((own - other + BINS // 2) % BINS - BINS // 2).abs()
        scale = (torch.exp(-(apart**2) / 4) + 0.1) * gain / math.sqrt(3 * before)
        layer = nn.Conv2d(BINS * before, BINS * after, 1)
        return self._tied(layer, (ring * before + source) * BINS + apart, ring[..., 0, 0], scale)

    def _tied(self, layer: Any, weights: Tensor, biases: Tensor, scale: Tensor | float) -> Any:
        """Start a layer off at random, with equal values wherever the orbits' numbers are equal."""
        layer.weight.data = (torch.randn(weights.numel())[weights] * scale).view(layer.weight.shape)
        layer.bias.data.zero_()
        self._orbits += [(layer.weight, weights.flatten()), (layer.bias, biases.flatten())]
        return layer


def _gabors() -> Tensor:
    """Return the first layer's start: a Gabor filter for each set of eight channels."""
    y, x = torch.meshgrid(torch.arange(8) - 3.5, torch.arange(8) - 3.5, indexing="ij")
    filters = []
    for period, turn in product((3.6, 6.5), (math.pi / 16, 3 * math.pi / 16)):
        phase = 2 * math.pi / period * (x * math.sin(turn) + y * math.cos(turn)) + math.pi / 4
        gabor = torch.exp(-(x**2 + y**2) / 18) * phase.cos()
        filters += [gabor / gabor.norm()] * 8
    return torch.stack(filters)
