"""From the measured directions of one picture to its rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

import baselines
from baselines import Orientation
from houghkit import angles

from .._camera.view import Points, View
from .._methods import DEFAULT_METHOD
from .._plans.plan import Ply
from .lasers import only_lines
from .levels import CLEAR_STRENGTH
from .patches import Patch, find_patch, mean_deviation, survey
from .row import Evidence, Row, Status
from .settings import Settings
from .windows import Windows

SIGMAS = 2.0
MIN_CONFIDENCE = 0.5
# A wavy ply has most of its fibres near the wave's extremes, and may be measured at one of them.
MIN_WAVE, MAX_WAVE = 1.0, 15.0


def judge(view: View, evidence: Evidence, measured: Orientation | None = None) -> list[Row]:
    """Measure a view, unless that was done in a batch, and give each family its verdict."""
    ply, settings = evidence.ply, evidence.settings
    count = max(settings.families, len(ply.targets))
    families = settings.measure(view, count) if measured is None else [measured]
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


class _Verdict(NamedTuple):
    status: Status
    message: str = ""
    patch: Points | None = None  # the outline of the patch that the message speaks of


class _Judge:
    """The verdicts on one picture, whose families share its windows."""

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

    def verdict(self, index: int, target: float | None) -> _Verdict:
        family = self.families[index]
        if math.isnan(family.angle):
            wave = None if index or target is None else self.strong_wave(target)
            return wave or _Verdict(
                "no_fibers", "no further direction" if index else "no fibres found"
            )
        if not family.confidence >= MIN_CONFIDENCE:
            verdict = _Verdict("uncertain", "the direction is faint, or another competes with it")
        elif target is None:
            verdict = _Verdict("ok")
        else:
            verdict = _compare(self.angles[index], family.uncertainty, target, self.ply.tolerance)
        return verdict if target is None else self.look_closer(verdict, family, target)

    def look_closer(self, verdict: _Verdict, family: Orientation, target: float) -> _Verdict:
        """Hold the verdict on a family's angle against what the ply shows from place to place."""
        aim = float(self.plane.rosette.to_picture(target))
        deviation = abs(angles.difference(family.angle, aim))
        if verdict.status == "pass" and (doubt := self.second_opinion(target)):
            return _Verdict("uncertain", doubt)
        if (verdict.status == "fail" and deviation > MAX_WAVE) or self.windows is None:
            return verdict
        if verdict.status == "fail":
            mean = abs(mean_deviation(self.windows, aim, 2 * MAX_WAVE))
            if not mean <= min(self.ply.tolerance, deviation - MIN_WAVE):
                return verdict
            verdict = _Verdict("uncertain", f"the mean over the ply is only {mean:.1f}° off")
        others = [f.angle for f in self.families if f is not family and not math.isnan(f.angle)]
        if patch := find_patch(self.windows, aim, self.ply.tolerance, others):
            return self.with_patch(patch, verdict.message)
        count = len(self.families)
        if verdict.status == "pass" and only_lines(self.view, self.windows, family.angle, count):
            return _Verdict("uncertain", "only a few bright lines, such as a laser's, run this way")
        return verdict

    def strong_wave(self, target: float) -> _Verdict | None:
        """Fibres may wave so much that they have no one direction, yet be clear in each window."""
        aim = float(self.plane.rosette.to_picture(target))
        windows = survey(self.view, [replace(self.families[0], angle=aim)])
        if windows is None or np.median(windows.strength) < CLEAR_STRENGTH:
            return None
        patch = find_patch(windows, aim, self.ply.tolerance)
        return self.with_patch(patch, "the fibres have no one direction") if patch else None

    def with_patch(self, patch: Patch, message: str) -> _Verdict:
        x, y = self.plane.locate(patch.x, patch.y)
        found = (
            f"a patch at {signed(self.plane.rosette.to_part(patch.angle))} around x={x:.0f},"
            f" y={y:.0f} ({patch.share:.0%} of the ply) lies outside the tolerance"
        )
        outline = self.plane.locate(*patch.outline.T)
        return _Verdict("uncertain", "; ".join(filter(None, [found, message])), outline)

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
        if _compare(angle, second.uncertainty, target, self.ply.tolerance).status == "fail":
            return f"{DEFAULT_METHOD} finds the fibres at {signed(angle)}"
        return ""


def _compare(angle: float, sigma: float, target: float, tolerance: float) -> _Verdict:
    deviation, doubt = abs(angles.difference(angle, target)), SIGMAS * sigma
    if deviation + doubt <= tolerance:
        return _Verdict("pass")
    if not deviation - doubt > tolerance:
        off = f"{deviation:.1f}° ± {doubt:.1f}° off"
        return _Verdict("uncertain", f"{off}: the limit of {tolerance:g}° lies within two sigma")
    planned = f"{signed(angle)} where {signed(target, 2)} is planned"
    mirrored = abs(angles.difference(angle, -target)) <= tolerance + doubt
    return _Verdict("fail", f"looks mirrored: {planned}" if mirrored else f"measured {planned}")


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
