"""The finder's network in torch: a U-Net of four levels. `_finding/network.py` runs it without."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .._finding.network import INPUTS, OUTPUTS

WIDTHS = (16, 32, 48, 64)  # channels at 1/2, 1/4, 1/8 and 1/16 of the picture's size
DEPTHS = (0, 1, 2, 3)  # residual convolutions on the way down
TINT_GAIN = 3.0  # tints differ so much less than lightness does


class UNet(nn.Module):
    """From (N, INPUTS, H, W) to the logits of (N, OUTPUTS, H, W); H and W are multiples of 16."""

    def __init__(self) -> None:
        super().__init__()
        fine, coarse = WIDTHS[:-1], WIDTHS[1:]
        self.down = nn.ModuleList([nn.Conv2d(INPUTS, WIDTHS[0], 4, 2, 1)])
        self.down.extend(nn.Conv2d(a, b, 3, 2, 1) for a, b in zip(fine, coarse, strict=True))
        self.encode = nn.ModuleList(
            nn.ModuleList(nn.Conv2d(width, width, 3, 1, 1) for _ in range(depth))
            for width, depth in zip(WIDTHS, DEPTHS, strict=True)
        )
        self.up = nn.ModuleList(nn.Conv2d(b, 4 * a, 1) for a, b in zip(fine, coarse, strict=True))
        self.decode = nn.ModuleList(nn.Conv2d(width, width, 3, 1, 1) for width in fine)
        self.head = nn.Conv2d(WIDTHS[0], 4 * OUTPUTS, 1)
        # Learning is quicker on lightness and two tints than on red, green and blue.
        mix = torch.eye(INPUTS)
        mix[:3, :3] = torch.tensor([[1, 1, 1], [1, 0, -1], [-0.5, 1, -0.5]]) / 3
        mix[1:3] *= 2 * TINT_GAIN
        self.mix = mix

    def forward(self, inputs: Tensor) -> Tensor:
        levels: list[Tensor] = []
        x = functional.conv2d(inputs, self._first(), self.get_parameter("down.0.bias"), 2, 1)
        for level, blocks in enumerate(self.encode):
            x = (self.down[level](x) if level else x).relu_()
            for block in blocks.children():
                x = (x + block(x)).relu_()
            levels.append(x)
        for level in reversed(range(len(self.up))):
            x = (levels[level] + _unfold(self.up[level](x))).relu_()
            x = (x + self.decode[level](x)).relu_()
        return _unfold(self.head(x))

    def _first(self) -> Tensor:
        return torch.einsum("oiyx,ij->ojyx", self.get_parameter("down.0.weight"), self.mix)

    def weights(self) -> dict[str, Tensor]:
        """Return what the package ships."""
        state = self.state_dict() | {"down.0.weight": self._first().detach()}
        return {name: values.half().contiguous() for name, values in state.items()}


def _unfold(x: Tensor) -> Tensor:
    """Spread each point's channels, ordered by row, column and channel, over 2 × 2 points."""
    count, _, height, width = x.shape
    blocks = x.permute(0, 2, 3, 1).reshape(count, height, width, 2, -1).transpose(2, 3)
    return blocks.reshape(count, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)
