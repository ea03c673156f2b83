"""The two doors into the networks. They say what to install when torch is missing."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from houghkit._support.checks import check_choice

from ._config import NAMES
from ._recipe import Recipe

if TYPE_CHECKING:
    from ._network import Network


def load_network(
    name: str = "attnorm_dhn",
    *,
    weights: str | os.PathLike[str] | None = None,
    device: str | None = None,
) -> "Network":
    """Load a trained network.

    Parameters
    ----------
    name : str
        One of `NAMES`: a network that ships with the package.
    weights : path, optional
        A file from ``fiber train``, instead. It says itself which network it holds.
    device : str, optional
        "cpu", "cuda", "cuda:N" or "mps". By default a CUDA GPU if the deep Hough kernels run on it.

    Examples
    --------
    >>> import fiber
    >>> picture, _ = fiber.make_scene("longline", 30)
    >>> round(load_network().estimate(picture).angle)
    30
    """
    if weights is None:
        check_choice("network", name, NAMES)
    _require_torch()
    from ._devices import pick_device
    from ._network import Network
    from ._storage import load_weights, shipped

    model, commands = load_weights(shipped(name) if weights is None else weights)
    return Network(model.to(pick_device(device)), commands)


def train(
    recipe: Recipe,
    out: str | os.PathLike[str],
    *,
    device: str | None = None,
    workers: int = 0,
    overwrite: bool = False,
    report: Callable[[dict[str, float]], None] | None = None,
) -> list[dict[str, float]]:
    """Train a network, or resume the interrupted run of the same recipe.

    Parameters
    ----------
    recipe : Recipe
        All that decides the result.
    out : path
        The file for the weights with the lowest validation loss. The curves go beside it as
        ``*.curves.png``, and until the run ends its checkpoint as ``*.checkpoint``.
    device : str, optional
        As in `load_network`.
    workers : int
        Processes that prepare batches. They do not change the result.
    overwrite : bool
        Replace `out`, and a checkpoint of another recipe.
    report : callable, optional
        Called with each row of the history as soon as it is known.

    Returns
    -------
    list of dict
        A row for each validation: ``step``, ``train_loss``, ``loss``, and where they apply
        ``median_error`` in degrees and ``iou``.
    """
    _require_torch()
    from ._training import run

    return run(recipe, out, device, workers, overwrite, report)


def _require_torch() -> None:
    if find_spec("torch") is None:
        raise ModuleNotFoundError(
            'the networks need PyTorch: pip install ".[deep]" in a clone', name="torch"
        )
