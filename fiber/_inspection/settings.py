"""How the pictures of one inspection are measured. Small and picklable, to travel to workers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

import baselines
from baselines import MAX_FAMILIES, Orientation
from houghkit import read_mask, read_picture
from houghkit._support.checks import check_range
from houghkit._support.files import checksum
from houghkit._support.inputs import StrPath

from .. import networks
from .._camera.view import Camera, View
from .._methods import DEFAULT_METHOD, check_no_device, is_network
from .._plans.plan import Ply

if TYPE_CHECKING:
    from ..networks import Network


Stamp = tuple[int, int]

MAX_CHECKED_BYTES = 2**31


@dataclass(frozen=True)
class Settings:
    """`layup`, `plan` and `record` only say, for the report, what was inspected."""

    method: str
    weights: Path | None
    device: str | None
    families: int
    camera: Camera
    layup: str | None = None
    plan: Path | None = None
    record: tuple[tuple[str, str], ...] = ()

    def measure(self, view: View) -> Orientation:
        """The direction in a view."""
        if self.method in baselines.METHODS:
            return baselines.estimate(view.picture, self.method, mask=view.mask)
        return self.measure_together([view])[0]

    def measure_together(self, views: Sequence[View]) -> list[Orientation]:
        """A network's answers for several views, which it finds faster than one by one."""
        network = _network(self.method, self.weights, self.device)
        return network.estimate_many([v.picture for v in views], [v.mask for v in views])


def check_method(
    method: str | None,
    weights: StrPath | None,
    device: str | None,
    families: int,
    plies: Sequence[Ply],
) -> tuple[str, Path | None, str | None]:
    """Return the method's name, weights and device, once sure that they can measure `plies`."""
    check_range("families", families, 1, MAX_FAMILIES)
    path = None if weights is None else Path(weights).absolute()
    if method is not None and not is_network(method) and path:
        raise ValueError(f"{method} has no weights; they are for {', '.join(networks.ANGLE_NAMES)}")
    if path or method in networks.NAMES:
        network = _network(method or networks.ANGLE_NAMES[-1], path, device)
        if not network.measures:
            known = (*baselines.METHODS, *networks.ANGLE_NAMES)
            raise ValueError(f"{network.name} gives no angle: choose from {', '.join(known)}")
        method = network.name
    else:
        check_no_device(device)
    method = method or DEFAULT_METHOD
    if method != DEFAULT_METHOD and (families > 1 or any(len(p.targets) > 1 for p in plies)):
        raise ValueError(f"{method} measures one direction; cloth needs {DEFAULT_METHOD}")
    return method, path, device


def check_request(
    settings: Settings,
    plan: StrPath | None,
    record: Mapping[str, object] | None,
    plies: Sequence[Ply],
    before: Path | None,
) -> Settings:
    """Complete the settings, once sure that these plies' masks and `before` are of use."""
    for mask in dict.fromkeys(ply.mask for ply in plies if isinstance(ply.mask, Path)):
        load_mask(mask)
    if before:
        picture = read_picture(before)
        try:
            settings.camera.table(picture)
        except ValueError as error:
            raise ValueError(f"{before}: {error}") from None
    pairs = tuple((str(key).strip(), str(value).strip()) for key, value in (record or {}).items())
    if not all(key for key, _ in pairs):
        raise ValueError("each entry of a record needs a key, as in serial=0042")
    return replace(settings, plan=None if plan is None else Path(plan), record=pairs)


def picture_checksum(path: Path) -> str | None:
    """A picture's SHA-256; None for what the reader is about to refuse unread."""
    return checksum(path) if path.is_file() and path.stat().st_size < MAX_CHECKED_BYTES else None


def stamp(path: Path) -> Stamp:
    """What changes when a file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def load_mask(path: Path) -> NDArray[np.bool_]:
    """Read a mask, once for all the pictures that share it."""
    return _read_mask(path.absolute(), stamp(path))


@lru_cache(maxsize=1)
def _read_mask(path: Path, _: Stamp) -> NDArray[np.bool_]:
    return read_mask(path)


def _network(name: str, weights: Path | None, device: str | None) -> "Network":
    if weights is None:
        return _load_network(name, None, None, device)
    return _load_network(networks.ANGLE_NAMES[-1], weights, stamp(weights), device)


@lru_cache(maxsize=2)
def _load_network(
    name: str, weights: Path | None, _: Stamp | None, device: str | None
) -> "Network":
    return networks.load_network(name, weights=weights, device=device)
