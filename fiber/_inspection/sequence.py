"""The order of laying: which picture shows the table before each ply."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from houghkit._support.files import identity

from .._plans.plan import Ply

SAME_AREA = 0.5  # of their union, which two regions share


class Step(NamedTuple):
    """A ply, the picture before it, and an earlier ply that claims the same area of its file."""

    ply: Ply
    before: Path | None = None
    twin: Ply | None = None


def laying_steps(plies: Sequence[Ply], first: Path | None) -> list[Step]:
    """Give each ply of a laminate its predecessor, keeping their order.

    Several plies may share a picture, and then its predecessor. Where two plies in a row have as
    many pictures, the first follows the first and so on, as from several cameras. A ply whose
    picture is missing leaves the next without one.
    """
    steps = [Step(ply) for ply in plies]
    shown: dict[str, list[Step]] = defaultdict(list)
    by_number = defaultdict(list)
    for place, ply in enumerate(plies):
        if ply.number is not None:
            by_number[ply.number].append(place)
    latest = [first]
    for _, places in sorted(by_number.items()):
        files = list(dict.fromkeys(plies[place].file for place in places))
        earlier = dict(
            zip(
                files,
                latest if len(latest) == len(files) else latest[-1:] * len(files),
                strict=True,
            )
        )
        missing = {plies[place].file for place in places if plies[place].problem}
        latest = [None if file in missing else file for file in files]
        for place in places:
            ply = plies[place]
            others = shown[identity(ply.file)]
            twin = next((step.ply for step in others if _overlap(step.ply, ply)), None)
            steps[place] = Step(ply, others[0].before if others else earlier[ply.file], twin)
            others.append(steps[place])
    return steps


def _overlap(one: Ply, other: Ply) -> bool:
    is_same_mask = one.mask is other.mask or (isinstance(one.mask, Path) and one.mask == other.mask)
    if not is_same_mask or not (one.roi and other.roi):
        return is_same_mask and one.roi == other.roi
    (x, y, w, h), (u, v, p, q) = one.roi, other.roi
    shared = max(min(x + w, u + p) - max(x, u), 0) * max(min(y + h, v + q) - max(y, v), 0)
    return shared > SAME_AREA * (w * h + p * q - shared)
