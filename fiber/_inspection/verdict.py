"""From the map of one picture to its rows. A pass has to be earned by every part of the ply."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import cv2
import numpy as np

import baselines
from baselines import Orientation
from houghkit import angles

from .._camera.lens import Points
from .._camera.view import View
from .._methods import DEFAULT_METHOD
from .areas import SIGMAS, Areas
from .overlap import new_cells
from .regions import Cells, Region, grown
from .row import Evidence, Row, Status

MIN_CONFIDENCE = 0.5
SURE_TO_FAIL = 0.75  # the confidence that it takes to have a ply lifted
PLY_SHARE = 0.1  # of the area that counts: a ply covers at least this
WHOLE_SHARE = 0.9  # under this coverage, a pass on a lone picture says how much was measured
SHAKEN = 0.5  # the probability of shake from which no streak is trusted
# The old ply colours the cells beside it, so a new one of fewer cells is read again alone.
SMALL_PLY = 20_000
LEAVE_OUT = "leave it out with --before, --roi or --mask"
RETAKE = "check focus, shake and light, and take the picture again"


class Verdict(NamedTuple):
    """A status, its message, and the message's short code."""

    status: Status
    message: str = ""
    reason: str = ""


def judge(
    view: View, evidence: Evidence, before: View | None = None, measured: Orientation | None = None
) -> list[Row]:
    """Measure what is new in a view, unless a network has done so, and judge each family."""
    return _Judge(view, evidence, before, measured).rows()


def unmeasured_row(evidence: Evidence, message: str, reason: str, status: Status = "error") -> Row:
    """The one row of a ply that could not be inspected."""
    ply = evidence.ply
    target, tolerance = (ply.targets[0], ply.tolerance) if ply.targets else (None, None)
    return Row(
        str(ply.file), ply.number, 1, None, None, None, target, None, status, message, None,
        tolerance, None, evidence, reason,
    )  # fmt: skip


def signed(angle: float, digits: int = 1) -> str:
    """An angle as a drawing has it: from -90° to +90°, with its sign."""
    turn = round(-float(angles.difference(0, angle)), digits)
    return f"{turn:+.{digits}f}".rstrip("0").rstrip(".") + "°" if turn else "0°"


def compare(angle: float, sigma: float, target: float, tolerance: float) -> Verdict:
    """The verdict on an angle alone."""
    deviation, doubt = abs(angles.difference(angle, target)), SIGMAS * sigma
    if deviation + doubt <= tolerance:
        return Verdict("pass")
    if not deviation - doubt > tolerance:
        off = f"{deviation:.1f}° ± {doubt:.1f}° off"
        return Verdict(
            "uncertain", f"{off}: the limit of {tolerance:g}° lies within two sigma", "at_limit"
        )
    planned = f"{signed(angle)} where {signed(target, 2)} is planned"
    if abs(angles.difference(angle, -target)) <= tolerance + doubt:
        return Verdict("fail", f"looks mirrored: {planned}", "mirrored")
    return Verdict("fail", f"measured {planned}", "off_target")


class _Judge:
    """The verdicts on one picture, whose families share its map."""

    def __init__(
        self, view: View, evidence: Evidence, before: View | None, measured: Orientation | None
    ) -> None:
        self.evidence, self.ply, self.plane = evidence, evidence.ply, view.plane
        settings, is_judged = evidence.settings, bool(self.ply.targets)
        is_quick = not is_judged and before is None
        self.map = baselines.direction_map(view.picture, mask=view.mask, quick=is_quick)
        changed = None if before is None else new_cells(self.map, before)
        self.is_compared = changed is not None
        if not self.is_compared:
            self.evidence = replace(evidence, before=None)
        self.cover, self.whole = self.map.cover, float(self.map.cover.sum())
        counted = self.map.cover > 0 if changed is None else changed
        self.corner = np.zeros(2)  # of the map, in the view's pixels
        is_default = settings.method == DEFAULT_METHOD
        if self.is_compared and counted.any() and (counted.sum() < SMALL_PLY or not is_default):
            view, counted = self._cut_out(view, counted)
            self.map = baselines.direction_map(view.picture, mask=view.mask)

        count = max(settings.families, len(self.ply.targets))
        self.own = self.map.families(count, where=counted & (self.map.printed < 0.5))
        if not is_judged and self.own[0].reason:  # a page has a direction, though no fibres
            self.own = self.map.families(count, where=counted)
        self.families = self.own
        if not is_default:
            self.families = [measured or settings.measure(view)]
        self.angles = [float(self.plane.rosette.to_part(f.angle)) for f in self.families]
        self.targets = self._paired_targets()
        directions = [family.angle for family in self.families if not family.reason]
        self.areas = Areas(self.map, counted, directions, is_judged)
        self.off = self.holes = np.zeros_like(counted)

    def _cut_out(self, view: View, cells: Cells) -> tuple[View, Cells]:
        """The pixels of these cells alone, and the cells among them."""
        side = self.map.cell
        left, top, width, height = cv2.boundingRect(grown(cells).view(np.uint8))
        box = np.s_[top : top + height, left : left + width]
        pixels = np.s_[side * top : side * (top + height), side * left : side * (left + width)]
        picture, self.corner = view.picture[pixels], side * np.array([left, top])
        self.cover = self.cover[box]
        mask = cells[box].repeat(side, 0).repeat(side, 1)[: len(picture), : picture.shape[1]]
        mask = mask if view.mask is None else mask & view.mask[pixels]
        return replace(view, picture=picture, mask=mask), cells[box].copy()

    def rows(self) -> list[Row]:
        verdicts = [self._by_angle(index) for index in range(len(self.families))]
        if self.ply.targets and (doubt := self._by_areas(verdicts)):
            verdicts = [
                own if target is None else doubt
                for own, target in zip(verdicts, self.targets, strict=True)
            ]
        if not self.areas.counted.any():
            same = "nothing has changed since the picture before: no new ply was laid"
            verdicts = [Verdict("uncertain", same, "no_new_ply")] * len(verdicts)
        ply = self.areas.ply
        coverage = self._share(ply | (grown(ply) & ~self.areas.counted))
        shear = None
        if len(self.angles) > 1:
            shear = _number(90 - abs(angles.difference(*self.angles[:2])))
        drawn = {"ply": self.areas.ply, "off": self.off, "unverified": self.holes}
        outlines = {name: self._outlines(cells) for name, cells in drawn.items() if cells.any()}
        rows = []
        for index, (family, (status, message, reason)) in enumerate(
            zip(self.families, verdicts, strict=True)
        ):
            angle, target = self.angles[index], self.targets[index]
            if status == "pass" and coverage < WHOLE_SHARE:
                message = f"measured on {coverage:.0%} of the picture"
                message += ", the part that is new" if self.is_compared else ""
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
                    coverage=0.0 if family.reason else coverage,
                    tolerance=None if target is None else self.ply.tolerance,
                    shear=shear,
                    _evidence=replace(
                        self.evidence, plane=self.plane, profile=family.profile, areas=outlines
                    ),
                    reason=reason,
                )
            )
        return rows

    def _paired_targets(self) -> Sequence[float | None]:
        """Each family's target, paired so that they fit best."""
        targets = [*self.ply.targets, *[None] * (len(self.angles) - len(self.ply.targets))]

        def misfit(order: Sequence[float | None]) -> float:
            pairs = zip(self.angles, order, strict=True)
            turns = [angles.difference(angle, t) for angle, t in pairs if t is not None]
            return float(np.abs(np.nan_to_num(turns, nan=90.0)).sum())

        orders = list(dict.fromkeys(permutations(targets)))
        return orders[0] if len(orders) == 1 else min(orders, key=misfit)

    def _by_angle(self, index: int) -> Verdict:
        family, target = self.families[index], self.targets[index]
        if family.reason:
            return Verdict(
                "no_fibers", family.reason if index else f"no fibres found: {RETAKE}", "no_fibers"
            )
        if not family.confidence >= MIN_CONFIDENCE:
            return Verdict(
                "uncertain", "the direction is faint, or another competes with it", "faint"
            )
        if target is None:
            return Verdict("ok")
        return compare(self.angles[index], family.uncertainty, target, self.ply.tolerance)

    def _by_areas(self, verdicts: Sequence[Verdict]) -> Verdict | None:
        """The reason, if there is one, why the verdicts on the angles do not hold for the ply."""
        areas, tolerance = self.areas, self.ply.tolerance
        least = PLY_SHARE * areas.size(areas.counted)
        pairs = list(zip(self.families, self.targets, strict=True))
        if self.families[0].reason:
            if areas.size(areas.other) < least:
                return None
            return Verdict("uncertain", "the fibres have no one direction", "scattered")
        if np.median(self.map.shaken[areas.ply if areas.ply.any() else areas.counted]) > SHAKEN:
            return Verdict(
                "uncertain", "the camera seems to have moved: take the picture again", "shaken"
            )
        if any(family.reason and target is not None for family, target in pairs):
            seen = f"one family at {signed(self.angles[0])} where two are planned"
            return Verdict("uncertain", f"{seen}: check the material", "material")

        # A family without a target may run any way.
        aims = [
            (f.angle, 15.0) if t is None else (float(self.plane.rosette.to_picture(t)), tolerance)
            for f, t in pairs
            if not f.reason
        ]
        strays = [f for f, aim in zip(self.families, aims, strict=False) if _is_beyond(f, *aim)]
        if strays and (rivals := areas.rivals(aims)):
            self.off = areas.ply
            ours = self._named(Region(areas.ply, strays[0].angle)) if areas.ply.any() else "a line"
            both = f"two directions: {ours}, and {self._named(rivals[0])}"
            return Verdict(
                "uncertain",
                f"{both}; if one is the tool or the ply below, {LEAVE_OUT}",
                "two_directions",
            )
        if areas.size(areas.ply) < least:
            if areas.size(areas.other) >= least and not areas.is_material(areas.other):
                self.holes = areas.other
                return self._fault(Region(areas.other))
            share = self._share(areas.ply)
            return Verdict(
                "uncertain",
                f"only {share:.0%} of the picture shows these fibres: {RETAKE}",
                "too_little",
            )
        if not areas.is_sure:
            lines = "bright lines, such as a laser's, may be all that runs this way"
            return Verdict("uncertain", f"{lines}: switch them off, and take it again", "faint")
        if strays:
            self.off = areas.ply
            if verdicts[0].status == "fail" and self.own[0].confidence < SURE_TO_FAIL:
                return Verdict(
                    "uncertain", f"{verdicts[0].message}, but faintly: {RETAKE}", "faint"
                )
            return self._second_opinion(verdicts[0])

        patches = areas.patches(aims)
        is_placed = self.is_compared or self.ply.roi is not None or self.ply.mask is not None
        faults = patches + areas.holes(patches, is_placed)
        for fault in faults:
            if math.isnan(fault.angle):
                self.holes = self.holes | fault.cells
            else:
                self.off = self.off | fault.cells
        if faults:
            return self._fault(max(faults, key=lambda fault: np.count_nonzero(fault.cells)))
        return self._second_opinion(verdicts[0])

    def _fault(self, region: Region) -> Verdict:
        """What is wrong with a part of the ply, and what to do."""
        place = self._named(region)
        if not math.isnan(region.angle):
            found = f"a patch at {place} lies outside the tolerance"
            return Verdict(
                "uncertain", f"{found}: look at it; if it is not this ply, {LEAVE_OUT}", "patch"
            )
        if self.areas.other[region.cells].mean() < 0.5:
            found = f"the area {place} could not be verified"
            return Verdict("uncertain", f"{found}: remove any paper or film; or {RETAKE}", "hole")
        if self.areas.is_material(region.cells):
            found = f"the area {place} may have fibres in another direction"
            return Verdict("uncertain", f"{found}: look at it", "patch")
        is_cloth = len(self.areas.measured) > 1
        seen = "one family where two are" if is_cloth else "two families where one is"
        found = f"the area {place} shows {seen} planned"
        return Verdict("uncertain", f"{found}: check the material", "material")

    def _second_opinion(self, verdict: Verdict) -> Verdict | None:
        """Only the default method tells fibres from a laser line, so it confirms the others."""
        own, target = self.own[0], self.targets[0]
        if self.own is self.families or target is None or verdict.status == "uncertain":
            return None
        angle = float(self.plane.rosette.to_part(own.angle))
        if own.reason:
            return Verdict("uncertain", f"{DEFAULT_METHOD} finds no fibres here", "unconfirmed")
        if compare(angle, own.uncertainty, target, self.ply.tolerance).status != verdict.status:
            return Verdict(
                "uncertain", f"{DEFAULT_METHOD} finds the fibres at {signed(angle)}", "unconfirmed"
            )
        return None

    def _share(self, cells: Cells) -> float:
        return float(self.cover[cells].sum()) / self.whole

    def _named(self, region: Region) -> str:
        x, y = self.plane.place(
            *((np.array(region.middle()) + 0.5) * self.map.cell - 0.5 + self.corner)
        )
        unit, size = "", f"{self._share(region.cells):.0%} of the picture"
        if self.plane.unit == "mm":
            width, length = np.array(region.sides()) * self.map.cell * self.plane.pitch
            unit, size = " mm", f"{length:.0f} × {width:.0f} mm, {size}"
        place = f"around x={x:z.0f}{unit}, y={y:z.0f}{unit} ({size})"
        if math.isnan(region.angle):
            return place
        return f"{signed(self.plane.rosette.to_part(region.angle))} {place}"

    def _outlines(self, cells: Cells) -> list[Points]:
        """The borders of some cells, in the picture's pixels. Holes run the other way round."""
        halves = cells.repeat(2, 0).repeat(2, 1).view(np.uint8)
        limits = np.array(self.plane.shape[::-1]) - 1
        outlines = []
        for contour in cv2.findContours(halves, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if len(corners := cv2.approxPolyDP(contour, 1, True)[:, 0]) > 2:
                pixels = np.minimum((corners + 0.5) * self.map.cell / 2 - 0.5 + self.corner, limits)
                outlines.append(self.plane.locate(*pixels.T))
        return outlines


def _is_beyond(family: Orientation, aim: float, tolerance: float) -> bool:
    return compare(family.angle, family.uncertainty, aim, tolerance).status == "fail"


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
