"""From a picture, and the one before it, to a ply's rows."""

import math
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from baselines import Orientation
from houghkit import read_picture
from houghkit._support.errors import describe

from .._camera.table import Unplaced
from .._camera.view import Camera, Shot, View
from .._plans.plan import Ply
from .row import Evidence, Row
from .settings import load_mask
from .verdict import compare, judge, unmeasured_row

UNMEASURABLE = (ValueError, OSError, MemoryError)


def view_of(shot: Shot, ply: Ply) -> View:
    """The area of a picture that counts for a ply."""
    return shot.view(_mask(ply), ply.roi)


def judge_shot(
    shot: Shot, evidence: Evidence, before: Shot | None, measured: Orientation | None = None
) -> list[Row]:
    """A ply's rows. A picture before that cannot be compared is passed over."""
    ply = evidence.ply
    view = view_of(shot, ply)
    try:
        earlier = before.seen_as(shot, _mask(ply), ply.roi) if before else None
    except ValueError:
        earlier = None
    return [_with_board_error(row) for row in judge(view, evidence, earlier, measured)]


def shot_before(file: Path | None, camera: Camera) -> Shot | None:
    """An earlier ply's picture, if it is of use. If it is not, its own row tells why."""
    try:
        return Shot(read_picture(file), camera) if file else None
    except (ValueError, OSError):
        return None


def error_row(evidence: Evidence, error: BaseException) -> Row:
    """The row of a picture that raised one of `UNMEASURABLE`."""
    reason = error.reason if isinstance(error, Unplaced) else "unreadable"
    return unmeasured_row(evidence, describe(error), reason)


def twin_row(evidence: Evidence, twin: Ply) -> Row:
    """The row of a ply whose area of a file an earlier one has claimed."""
    same = f"ply {twin.label} has the same area of the same file: no new ply was laid"
    return unmeasured_row(evidence, same, "no_new_ply", "uncertain")


def _mask(ply: Ply) -> ArrayLike | None:
    return load_mask(ply.mask) if isinstance(ply.mask, Path) else ply.mask


def _with_board_error(row: Row) -> Row:
    """A small board far from the ply leaves the rosette uncertain, and with it the angle."""
    plane, borders = row._evidence.plane, row._evidence.areas.get("ply")
    if not (plane and plane.table and plane.table.trials and borders):
        return row
    if row.angle is None or row.uncertainty is None:
        return row
    on_table = float(row._evidence.settings.camera.rosette.to_picture(row.angle))
    error = plane.table.angle_error(max(borders, key=len).mean(axis=0), on_table)
    sigma = math.hypot(row.uncertainty, error)
    if row.status in ("pass", "fail") and row.target is not None and row.tolerance is not None:
        status, message, reason = compare(row.angle, sigma, row.target, row.tolerance)
        if status == "uncertain":
            message += "; a larger board, or one nearer to the ply, measures more finely"
            row = replace(row, status=status, message=message, reason=reason)
    return replace(row, uncertainty=sigma)
