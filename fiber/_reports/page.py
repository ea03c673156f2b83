"""One self-contained page to print and sign."""

import base64
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import cv2
import jinja2
import numpy as np

import houghkit
from houghkit._support.batch import map_in_order
from houghkit._support.errors import describe
from houghkit._support.files import checksum, written_whole

from .._inspection.row import Row, overall
from .._inspection.settings import Settings, stamp
from .._inspection.verdict import signed
from .drawing import COLORS, OPACITIES, outlines, profile, thumbnail

THUMBNAIL_PIXELS = 640
JPEG_QUALITY = 80


@dataclass
class _Section:
    """The rows of one picture, with what the page shows of its file."""

    rows: Sequence[Row]
    checksum: str = ""
    jpeg: str = ""
    size: tuple[int, ...] = ()
    mask: str = ""
    note: str = ""


def write_report(rows: Iterable[Row], path: str | os.PathLike[str]) -> None:
    """Write the rows of `inspect` as one HTML page that needs no other file.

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
    starts = [i for i, row in enumerate(rows) if row.family == 1 or not i]
    plies = [rows[start:stop] for start, stop in pairwise([*starts, len(rows)])]
    all_settings = dict.fromkeys(row._evidence.settings for row in rows)
    if len(all_settings) == 1:
        plies.sort(key=lambda ply: ply[0].ply or np.inf)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fiber._reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(signed=signed, points=_points, outlines=outlines, profile=profile)
    page = environment.get_template("report.html").generate(
        verdict=overall(row.status for row in rows),
        counts=Counter(overall(row.status for row in ply) for ply in plies),
        plies=plies,
        sections=map_in_order(_section, plies),
        settings=[item for settings in all_settings for item in _describe(settings)],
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


def _section(rows: Sequence[Row]) -> _Section:
    section, evidence = _Section(rows), rows[0]._evidence
    file, mask = evidence.ply.file, evidence.ply.mask
    try:
        if mask is not None:
            section.mask = _named(mask) if isinstance(mask, Path) else "given as an array"
        if evidence.stamp is not None and stamp(file) != evidence.stamp:
            section.note = "The file has changed since it was measured."
        elif file.is_file():
            section.checksum = checksum(file)
            picture = houghkit.read_image(file)
            small = thumbnail(picture, THUMBNAIL_PIXELS)
            small = small if small.ndim == 2 else small[..., ::-1]
            _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
            section.jpeg = base64.b64encode(jpeg.tobytes()).decode()
            section.size = picture.shape[1::-1]
    except (ValueError, OSError) as error:
        section.note = "" if rows[0].status == "error" else describe(error)
    return section


def _named(path: Path) -> str:
    return f"{path} (SHA-256 {checksum(path)})" if path.is_file() else str(path)


def _describe(settings: Settings) -> Iterator[tuple[str, str]]:
    camera = settings.camera
    if settings.layup:
        yield "Lay-up", settings.layup
    if settings.plan:
        yield "Plan", _named(settings.plan)
    yield "Method", settings.method
    if settings.weights:
        yield "Weights", _named(settings.weights)
    if settings.families > 1:
        yield "Families", str(settings.families)
    if camera.frame and camera.frame_size:
        corners = ",".join(f"{value:g}" for value in camera.frame)
        yield "Frame", "{}, size {:g} × {:g}".format(corners, *camera.frame_size)
        axis, senses = "the frame's first side", ("toward its fourth corner", "the other way")
    else:
        axis, senses = "the picture's x axis", ("counter-clockwise", "clockwise")
    zero, sense = camera.rosette.zero, senses[camera.rosette.clockwise]
    yield "Rosette", f"0° lies {zero:g}° from {axis}; angles count {sense}"


def _points(points: Iterable[Sequence[float]]) -> str:
    return " ".join(f"{x:.1f},{y:.2f}" for x, y in points)
