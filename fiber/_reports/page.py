"""One self-contained page to print and sign."""

import base64
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import jinja2

import houghkit
from houghkit import angles
from houghkit._support.batch import map_in_order
from houghkit._support.errors import describe
from houghkit._support.files import checksum, written_whole

from .._camera.view import Camera
from .._inspection.row import Preview, Row
from .._inspection.settings import Settings, stamp
from .._inspection.verdict import signed
from .drawing import COLORS, OPACITIES, outlines, preview, profile
from .summary import laminate_verdict, summarize


@dataclass
class _Section:
    """The rows of one picture, with what the page shows of its file."""

    rows: Sequence[Row]
    preview: Preview | None = None
    mask: str = ""
    note: str = ""


def write_report(rows: Iterable[Row], path: str | os.PathLike[str]) -> None:
    """Write the rows of `inspect`, or a `Watch`'s, as one HTML page that needs no other file.

    The page has the verdict and a table, then each ply with its directions drawn on it, its
    angular profile and its file's SHA-256, then the settings and what was not checked. The
    pictures are read again; one that has changed since it was measured is marked, not shown.

    Examples
    --------
    >>> write_report(inspect("plies/", layup="[0/±45/90]s"), "report.html")  # doctest: +SKIP
    """
    rows = list(rows)
    if not rows or not all(isinstance(row, Row) for row in rows):
        raise ValueError("a report needs rows from fiber.inspect; an iterator gives them only once")
    plies = summarize(rows)
    all_settings = list(dict.fromkeys(row._evidence.settings for row in rows))
    pictures = [picture.rows for ply in plies for picture in ply.pictures if picture.is_laid]
    page = _template().generate(
        verdict=laminate_verdict(plies),
        counts=Counter(ply.verdict for ply in plies),
        plies=plies,
        sections=map_in_order(_section, pictures),
        record=dict.fromkeys(item for settings in all_settings for item in settings.record),
        settings=dict.fromkeys(item for settings in all_settings for item in _describe(settings)),
        colors=COLORS,
        opacities=OPACITIES,
        version=houghkit.__version__,
        written=datetime.now().astimezone().isoformat(" ", "minutes"),
    )
    with (
        written_whole(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(page)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fiber._reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        signed=signed,
        drawn=_drawn,
        points=_points,
        outlines=outlines,
        profile=profile,
        base64=lambda data: base64.b64encode(data).decode(),
        parts=lambda path: re.findall(r"[^/\\]*[/\\]|[^/\\]+", str(path)),
        saved=lambda stamp: _time(datetime.fromtimestamp(stamp[1] / 1e9).astimezone()),
        time=lambda text: _time(datetime.fromisoformat(text)),
    )
    return environment.get_template("report.html")


def _section(rows: Sequence[Row]) -> _Section:
    section, evidence = _Section(rows), rows[0]._evidence
    file, mask = evidence.ply.file, evidence.ply.mask
    try:
        if mask is not None:
            section.mask = _named(mask) if isinstance(mask, Path) else "given as an array"
        if evidence.drawing:
            section.preview = evidence.drawing.preview
        elif evidence.stamp is not None and stamp(file) != evidence.stamp:
            section.note = "The file has changed since it was measured."
        elif file.is_file():
            section.preview = preview(houghkit.read_image(file))
    except (ValueError, OSError) as error:
        section.note = "" if rows[0].status == "error" else describe(error)
    return section


def _named(path: Path) -> str:
    return f"{path} (SHA-256 {checksum(path)})" if path.is_file() else str(path)


def _describe(settings: Settings) -> Iterator[tuple[str, str]]:
    if settings.layup:
        yield "Lay-up", settings.layup
    if settings.plan:
        yield "Plan", _named(settings.plan)
    yield "Method", settings.method
    if settings.weights:
        yield "Weights", _named(settings.weights)
    if settings.families > 1:
        yield "Families", str(settings.families)
    yield from _describe_camera(settings.camera)


def _describe_camera(camera: Camera) -> Iterator[tuple[str, str]]:
    if known := camera.calibration:
        error = (
            f"{known.pictures} pictures, error {known.error:.2f} px and {known.angle_error:.2f}°"
        )
        yield "Camera", f"{_named(camera.file)}; {error}" if camera.file else error
    if camera.fixes_rotation:
        where = "in each picture" if camera.board else "at calibration"
        axis, senses = f"the board's arrow {where}", ("counter-clockwise", "clockwise")
    elif camera.frame and camera.frame_size:
        corners = ",".join(f"{value:g}" for value in camera.frame)
        yield "Frame", "{}, size {:g} × {:g}".format(corners, *camera.frame_size)
        axis, senses = "the frame's first side", ("toward its fourth corner", "the other way")
    else:
        axis, senses = "the picture's x axis", ("counter-clockwise", "clockwise")
    zero, sense = camera.rosette.zero, senses[camera.rosette.clockwise]
    yield "Rosette", f"0° lies {zero:g}° from {axis}; angles count {sense}"


def _drawn(angle: float) -> float:
    """An angle as a drawing has it, rounded: above -90° and up to +90°."""
    return -float(angles.difference(0, round(angle, 2)))


def _time(moment: datetime) -> str:
    return moment.isoformat(" ", "seconds")


def _points(points: Iterable[Sequence[float]]) -> str:
    return " ".join(f"{x:.1f},{y:.2f}" for x, y in points)
