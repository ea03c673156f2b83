"""What an inspection gives back."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from .._camera.view import Plane, Points
    from .._plans.plan import Ply
    from .settings import Settings

Status = Literal["ok", "pass", "fail", "uncertain", "no_fibers", "error"]

FIELDS = (
    *("file", "ply", "family", "angle", "uncertainty", "confidence"),
    *("target", "deviation", "status", "message", "coverage", "name"),
)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the plots and the report show of a row."""

    ply: "Ply"
    settings: "Settings"
    stamp: tuple[int, int] | None = None  # the file's size and time when it was read
    plane: "Plane | None" = None
    profile: "Points | None" = None  # by the view's angles
    # The outlines of the "ply", of what is "off" target and of what is "unverified", in pixels.
    areas: "Mapping[str, list[Points]]" = field(default_factory=dict)
    before: Path | None = None  # the picture with which this one was compared


@dataclass(frozen=True)
class Row(Mapping[str, Any]):
    """One fibre family of one picture. Read it as ``row.angle``, ``row["angle"]`` or ``dict(row)``.

    Angles are the part's, in degrees. A missing number is None.

    Attributes
    ----------
    file : str
    ply, family : int
        Both count from 1, families strongest first.
    angle, target : float
        As measured and as planned, in [0, 180).
    uncertainty : float
        One sigma of `angle`.
    confidence : float
        From 0 to 1.
    deviation : float
        From `target` to `angle`, in [-90, 90).
    status : str
        "ok" (measured, no target), "pass", "fail", "uncertain", "no_fibers" or "error".
    message : str
    coverage : float
        The share of the picture, or of its mask or region, that was measured as this ply.
    name : str
        What the plan calls the ply, such as "P001" or "12a"; empty if it has no such column.
    tolerance, shear : float
        The allowed deviation, and by how much two families miss a right angle. Attributes only.
    """

    file: str
    ply: int | None
    family: int
    angle: float | None
    uncertainty: float | None
    confidence: float | None
    target: float | None
    deviation: float | None
    status: Status
    message: str
    coverage: float | None
    tolerance: float | None
    shear: float | None
    _evidence: Evidence = field(repr=False, compare=False)
    reason: str = ""

    @property
    def name(self) -> str:
        return self._evidence.ply.name

    def __getitem__(self, key: str) -> Any:
        if key not in FIELDS:
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return iter(FIELDS)

    def __len__(self) -> int:
        return len(FIELDS)


def overall(statuses: Iterable[str]) -> Literal["ok", "pass", "fail", "uncertain"]:
    """The verdict on a whole laminate, from the statuses of its rows.

    "fail" if any fails; "uncertain" if any was not measured or not decided, or there are none;
    else "pass", or "ok" where nothing had a target.
    """
    seen = set(statuses)
    if "fail" in seen:
        return "fail"
    if not seen or seen - {"ok", "pass"}:
        return "uncertain"
    return "pass" if "pass" in seen else "ok"
