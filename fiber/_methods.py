"""The names by which users choose a method: the baselines' and the networks'."""

import baselines
from houghkit._support.checks import check_choice

from . import networks

DEFAULT_METHOD = "robust_hough"


def is_network(method: str) -> bool:
    """Say if `method` names a network and not a baseline. Any other name raises ValueError."""
    check_choice("method", method, (*baselines.METHODS, *networks.NAMES))
    return method in networks.NAMES


def check_no_device(device: str | None) -> None:
    """Refuse a device that would go unused, for a call without a network."""
    if device not in (None, "cpu"):
        raise ValueError(
            f"only the networks can run on {device!r}: name one, or leave the device out"
        )
