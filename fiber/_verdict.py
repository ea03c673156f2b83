"""From the measured directions of one picture to its rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import permutations

import numpy as np

import baselines
from baselines import Orientation
from houghkit import angles

from ._patches import find_patch, mean_deviation, survey
from ._plan import Ply
from ._row import Evidence, Row, Status
from ._settings import DEFAULT_METHOD, Settings
from ._view import Points, View
from ._windows import Windows

SIGMAS = 2.0
MIN_CONFIDENCE = 0.5
# A wavy ply has most of its fibres near the wave's extremes, and may be measured at one of them.
MIN_WAVE, MAX_WAVE = 1.0, 15.0


def judge(view: View, evidence: Evidence) -> list[Row]:
    """Measure a view, and give each family its verdict."""
    ply, settings = evidence.ply, evidence.settings
    families = settings.measure(view, max(settings.families, len(ply.targets)))
    return _Judge(view, families, ply, settings).rows(evidence)


def error_row(evidence: Evidence, message: str) -> Row:
    """The one row of a ply that could not be inspected."""
    ply = evidence.ply
    target, tolerance = (ply.targets[0], ply.tolerance) if ply.targets else (None, None)
    return Row(
        str(ply.file), ply.number, 1, None, None, None, target, None, "error", message,
        tolerance, None, evidence,
    )  # fmt: skip


def signed(angle: float, digits: int = 1) -> str:
    """An angle as a drawing has it: from -90° to +90°, with its sign."""
    turn = round(-float(angles.difference(0, angle)), digits)
    return f"{turn:+.{digits}f}".rstrip("0").rstrip(".") + "°" if turn else "0°"


class _Judge:
    def __init__(
        self, view: View, families: Sequence[Orientation], ply: Ply, settings: Settings
    ) -> None:
        self.view, self.families, self.ply, self.settings = view, families, ply, settings
        self.plane = view.plane
        self.angles = [float(view.plane.rosette.to_part(family.angle)) for family in families]

    def rows(self, evidence: Evidence) -> list[Row]:
        shear = self.shear()
        rows = []
        for index, target in enumerate(self.targets()):
            family, angle = self.families[index], self.angles[index]
            status, message, patch = self.verdict(index, target)
            notes = [message, "" if shear is None or index > 1 else f"shear {shear:.1f}°"]
            rows.append(
                Row(
                    file=str(self.ply.file),
                    ply=self.ply.number,
                    family=index + 1,
                    angle=_number(angle),
                    uncertainty=_number(family.uncertainty),
                    confidence=_number(family.confidence),
                    target=target,
                    deviation=None if target is None else _number(angles.difference(angle, target)),
                    status=status,
                    message="; ".join(filter(None, notes)),
                    tolerance=None if target is None else self.ply.tolerance,
                    shear=shear,
                    _evidence=replace(
                        evidence, plane=self.plane, profile=family.profile, patch=patch
                    ),
                )
            )
        return rows

    def shear(self) -> float | None:
        if len(self.angles) < 2:
            return None
        return _number(90 - abs(angles.difference(*self.angles[:2])))

    def targets(self) -> Sequence[float | None]:
        """Each family's target, paired so that they fit best."""
        targets = [*self.ply.targets, *[None] * (len(self.angles) - len(self.ply.targets))]

        def misfit(order: Sequence[float | None]) -> float:
            pairs = zip(self.angles, order, strict=True)
            turns = [angles.difference(angle, t) for angle, t in pairs if t is not None]
            return float(np.abs(np.nan_to_num(turns, nan=90.0)).sum())

        orders = list(dict.fromkeys(permutations(targets)))
        return orders[0] if len(orders) == 1 else min(orders, key=misfit)

    def verdict(self, index: int, target: float | None) -> tuple[Status, str, Points | None]:
        """A family's status, its message, and the outline of the patch that it speaks of."""
        family, angle, tolerance = self.families[index], self.angles[index], self.ply.tolerance
        if math.isnan(angle):
            return "no_fibers", "no further direction" if index else "no fibres found", None
        if not family.confidence >= MIN_CONFIDENCE:
            status: Status = "uncertain"
            message = "the direction is faint, or another competes with it"
        elif target is None:
            status, message = "ok", ""
        else:
            status, message = _compare(angle, family.uncertainty, target, tolerance)
        if target is None:
            return status, message, None
        deviation = abs(angles.difference(angle, target))
        if status == "fail" and deviation > MAX_WAVE:
            return status, message, None
        if status == "pass" and (doubt := self.second_opinion(target)):
            return "uncertain", doubt, None

        if self.windows is None:
            return status, message, None
        aim = float(self.plane.rosette.to_picture(target))
        if status == "fail":
            mean = abs(mean_deviation(self.windows, aim, 2 * MAX_WAVE))
            if not mean <= min(tolerance, deviation - MIN_WAVE):
                return status, message, None
            status, message = "uncertain", f"wavy: the mean is {mean:.1f}° off"
        others = [f.angle for f in self.families if f is not family and not math.isnan(f.angle)]
        patch = find_patch(self.windows, aim, tolerance, others)
        if patch is None:
            return status, message, None
        x, y = self.plane.locate(patch.x, patch.y)
        found = (
            f"a patch at {signed(self.plane.rosette.to_part(patch.angle))} around x={x:.0f},"
            f" y={y:.0f} ({patch.share:.0%} of the ply) lies outside the tolerance"
        )
        outline = self.plane.locate(*patch.outline.T)
        return "uncertain", "; ".join(filter(None, [found, message])), outline

    @cached_property
    def windows(self) -> Windows | None:
        return survey(self.view, [f for f in self.families if not math.isnan(f.angle)])

    def second_opinion(self, target: float) -> str:
        """Only the default method tells fibres from a laser line, so it confirms every pass."""
        if self.settings.method == DEFAULT_METHOD:
            return ""
        second = baselines.estimate(self.view.picture, mask=self.view.mask)
        angle = float(self.plane.rosette.to_part(second.angle))
        if math.isnan(angle):
            return f"{DEFAULT_METHOD} finds no fibres here"
        if _compare(angle, second.uncertainty, target, self.ply.tolerance)[0] == "fail":
            return f"{DEFAULT_METHOD} finds the fibres at {signed(angle)}"
        return ""


def _compare(angle: float, sigma: float, target: float, tolerance: float) -> tuple[Status, str]:
    deviation, doubt = abs(angles.difference(angle, target)), SIGMAS * sigma
    if deviation + doubt <= tolerance:
        return "pass", ""
    if not deviation - doubt > tolerance:
        off = f"{deviation:.1f}° ± {doubt:.1f}° off"
        return "uncertain", f"{off}: the limit of {tolerance:g}° lies within two sigma"
    planned = f"{signed(angle)} where {signed(target, 2)} is planned"
    mirrored = abs(angles.difference(angle, -target)) <= tolerance + doubt
    return "fail", f"looks mirrored: {planned}" if mirrored else planned


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
