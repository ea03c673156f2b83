"""The pictures that a laminate calls for, and the verdict on a try at one of them."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from houghkit import Picture
from houghkit._support.errors import memory_errors
from houghkit._support.files import checksum

from .._camera.view import Camera, Shot
from .._inspection.row import Drawing, Evidence, Row
from .._inspection.sequence import Step, laying_steps
from .._inspection.settings import Settings, picture_checksum
from .._inspection.shots import UNMEASURABLE, error_row, judge_shot, shot_before, twin_row, view_of
from .._inspection.verdict import signed
from .._plans.plan import Ply
from .._reports.drawing import outlines, preview, profile
from .arrivals import Arrival
from .journal import Try


@dataclass(frozen=True)
class Stage:
    """One picture: of a ply, of a part of a large one, or of several plies side by side."""

    steps: tuple[Step, ...]
    named: Path | None  # the plan's name for it
    before: int | None  # the stage that it is compared with; -1 is the bare tool

    @property
    def plies(self) -> list[Ply]:
        return [replace(step.ply, file=self.named or Path()) for step in self.steps]

    def __str__(self) -> str:
        return " and ".join(
            f"ply {ply.label} at {'/'.join(signed(target, 2) for target in ply.targets)}"
            for ply in self.plies
        )


def make_stages(plies: Sequence[Ply]) -> list[Stage]:
    """Plies share a stage where a plan names one file for them."""
    keys = [place if ply.file == Path() else ply.file for place, ply in enumerate(plies)]
    index = {key: stage for stage, key in enumerate(dict.fromkeys(keys))}
    # The stages' numbers stand in for the pictures that are still to come.
    stand_ins = [replace(p, file=Path(str(index[k]))) for p, k in zip(plies, keys, strict=True)]
    grouped: list[list[Step]] = [[] for _ in index]
    for key, step in zip(keys, laying_steps(stand_ins, Path("-1")), strict=True):
        grouped[index[key]].append(step)
    return [
        Stage(
            tuple(steps),
            key if isinstance(key, Path) else None,
            int(steps[0].before.name) if steps[0].before else None,
        )
        for key, steps in zip(index, grouped, strict=True)
    ]


class Inspector:
    """Judges tries. It keeps the latest pictures, so that the next need not read them again."""

    def __init__(self, stages: Sequence[Stage], settings: Settings, tool: Path | None) -> None:
        self._stages, self._settings, self._tool = stages, settings, tool
        self._shots: dict[str | None, Shot] = {}
        camera = settings.camera
        self._common = {
            "method": [settings.method, _digest(settings.weights), settings.families],
            "camera": camera.calibration
            and [camera.calibration.homography, camera.calibration.lens.distortion],
            "board": camera.board,
            "frame": [camera.frame, camera.frame_size],
            "rosette": asdict(camera.rosette),
        }

    def terms(self, index: int) -> dict[str, Any]:
        """All that a stage's verdict depends on, beside the plies' pictures, as JSON gives it."""
        stage = self._stages[index]
        plies = stage.plies
        own = {
            "ply": [ply.label for ply in plies],
            "target": [ply.targets for ply in plies],
            "tolerance": [ply.tolerance for ply in plies],
            "region": [ply.roi for ply in plies],
            "mask": [_digest(ply.mask) for ply in plies],
            "picture of the tool": _digest(self._tool) if stage.before == -1 else None,
        }
        return dict(json.loads(json.dumps(own | self._common)))

    def judge(self, index: int, arrival: Arrival, earlier: Try | None, attempt: int) -> Try:
        """Judge a picture as a try at a stage, beside the try that stands at the stage before."""
        stage, picture = self._stages[index], arrival.picture
        file, before = self._before(stage, earlier)
        read = picture if isinstance(picture, Picture) else None
        rows: list[Row] = []
        shot = None
        for ply, _, twin in stage.steps:
            evidence = Evidence(
                replace(ply, file=arrival.file), self._settings, arrival.stamp,
                checksum=arrival.checksum, captured=read.captured if read else None, stage=index,
            )  # fmt: skip
            try:
                if isinstance(picture, Exception):
                    raise picture
                with memory_errors():
                    shot = shot or Shot(picture, self._settings.camera)
                    compared = replace(evidence, before=file)
                    rows += (
                        [twin_row(evidence, twin)] if twin else judge_shot(shot, compared, before)
                    )
            except UNMEASURABLE as error:
                rows.append(error_row(evidence, error))
        self._shots = {key: own for key, own in self._shots.items() if own is before}
        if shot:
            self._shots[arrival.checksum] = shot

        small = preview(read.pixels) if read else None
        for place, row in enumerate(rows):
            drawing = Drawing(outlines(row), profile(row), small)
            evidence = replace(row._evidence, plane=None, profile=None, drawing=drawing)
            rows[place] = replace(row, attempt=attempt, _evidence=evidence)
        orientation = read.orientation if read else None
        return Try(index, arrival.file, arrival.stamp, orientation, self.terms(index), rows)

    def prepare(self, index: int, earlier: Try | None) -> None:
        """While a ply is being laid, do what does not need its picture."""
        _, before = self._before(self._stages[index], earlier)
        if before and not self._settings.camera.board:
            with suppress(*UNMEASURABLE):
                view_of(before, self._stages[index].plies[0])

    def warm_up(self) -> None:
        """Load the kernels, which would otherwise delay the first verdict."""
        y, x = np.indices((256, 256))
        grain = np.random.default_rng(0).integers(0, 128, (2, 512), np.uint8)
        old = grain[0][x + y] + grain[1][x * y % 512] // 4
        new = np.where(x < 128, old, grain[1][y])
        ply, camera = Ply(Path(), 1, (0.0,)), Camera()
        shots = [Shot(np.dstack([own] * 3), camera) for own in (new, old)]
        judge_shot(shots[0], Evidence(ply, self._settings), shots[1])

    def _before(self, stage: Stage, earlier: Try | None) -> tuple[Path | None, Shot | None]:
        file, key = (earlier.file, earlier.checksum) if earlier else (self._tool, "tool")
        if file is None or (earlier is None and stage.before != -1):
            return None, None
        if key not in self._shots:
            with suppress(OSError):  # A file that is gone or written over is no picture before.
                if earlier is None or picture_checksum(file) == key:
                    shot = shot_before(file, self._settings.camera)
                    self._shots |= {key: shot} if shot else {}
        return file, self._shots.get(key)


def _digest(source: Any) -> str | None:
    if source is None:
        return None
    if isinstance(source, Path):
        return checksum(source)
    return hashlib.sha256(np.packbits(np.asarray(source, bool)).tobytes()).hexdigest()
