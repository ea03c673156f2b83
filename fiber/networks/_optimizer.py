"""The optimisers of a network's presets."""

import torch
from torch import Tensor, nn

from houghkit._support.muon import Muon


def optimizers(model: nn.Module, preset: str, rate: float) -> list[torch.optim.Optimizer]:
    """Return the paper's Adam, or Muon for the hidden convolutions and Adam for the rest."""
    if preset == "paper":
        return [torch.optim.Adam(model.parameters(), rate)]

    def is_hidden(parameter: Tensor) -> bool:
        return parameter.ndim == 4 and len(parameter) > 1

    kernels = [parameter for parameter in model.parameters() if is_hidden(parameter)]
    rest = [parameter for parameter in model.parameters() if not is_hidden(parameter)]
    return [Muon(kernels, rate), torch.optim.Adam(rest, rate, betas=(0.9, 0.99))]
