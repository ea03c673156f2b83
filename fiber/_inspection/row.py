"""What an inspection gives back."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

if TYPE_CHECKING:
    from .._camera.lens import Points
    from .._camera.view import Plane
    from .._plans.plan import Ply
    from .settings import Settings

Status = Literal["ok", "pass", "fail", "uncertain", "no_fibers", "error"]

FIELDS = (
    *("file", "ply", "family", "angle", "uncertainty", "confidence"),
    *("target", "deviation", "status", "message", "coverage", "name"),
    *("reason", "tolerance", "shear", "checksum", "captured", "record", "attempt", "accepted"),
)


class Acceptance(TypedDict):
    """Who let a picture's verdict stand, when and why."""

    reason: str
    user: str
    time: str
    checksum: str


class Preview(NamedTuple):
    """A picture as the report shows it, and its own width and height."""

    jpeg: bytes
    size: tuple[int, ...]


class Drawing(NamedTuple):
    """What a watch keeps of a row's picture, which may be gone when the report is written."""

    lines: "Mapping[str, Points]"
    profile: "Points | None"
    preview: Preview | None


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
    checksum: str | None = None
    captured: str | None = None
    stage: int | None = None  # in a watch, which of the laminate's pictures this is a try at
    drawing: Drawing | None = None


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
    reason : str
        A short code for the message, such as "mirrored" or "patch"; empty for "pass" and "ok".
    tolerance, shear : float
        The allowed deviation, and by how much two families miss a right angle.
    checksum, captured : str
        The file's SHA-256, and when it was taken by its EXIF, in ISO 8601.
    record : dict
        The keys and values that were given as the record.
    attempt : int
        Which try at this ply it is, from 1. Only a watch has more than one.
    accepted : dict
        The ``reason``, ``user``, ``time`` and ``checksum`` if a person let it stand, else None.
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
    attempt: int = 1
    accepted: Acceptance | None = field(default=None, hash=False)

    @property
    def name(self) -> str:
        return self._evidence.ply.name

    @property
    def checksum(self) -> str | None:
        return self._evidence.checksum

    @property
    def captured(self) -> str | None:
        return self._evidence.captured

    @property
    def record(self) -> dict[str, str]:
        return dict(self._evidence.settings.record)

    def __getitem__(self, key: str) -> Any:
        if key not in FIELDS:
            raise KeyError(key)
        return getattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return iter(FIELDS)

    def __len__(self) -> int:
        return len(FIELDS)


def overall(statuses: "Iterable[str | Row]") -> Literal["ok", "pass", "fail", "uncertain"]:
    """The verdict on a whole laminate, from its rows or their statuses.

    "fail" if any fails; "uncertain" if any was not measured or not decided, or there are none;
    else "pass", or "ok" where nothing had a target. A row that is accepted counts as "uncertain".
    """
    seen = {s if isinstance(s, str) else "uncertain" if s.accepted else s.status for s in statuses}
    if "fail" in seen:
        return "fail"
    if not seen or seen - {"ok", "pass"}:
        return "uncertain"
    return "pass" if "pass" in seen else "ok"
