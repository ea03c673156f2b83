"""The options that commands share; most place the camera and limit the area."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

Roi = Annotated[
    str | None, typer.Option(metavar="X,Y,W,H", help="Measure only this rectangle, in pixels.")
]
Mask = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A picture that is white where pixels count.")
]
Zero = Annotated[
    str, typer.Option(metavar="DEG", help="Where the part's 0° points, counter-clockwise from +x.")
]
Clockwise = Annotated[bool, typer.Option("--clockwise", help="The part's angles count clockwise.")]
Frame = Annotated[
    str | None,
    typer.Option(
        metavar="X1,Y1,...,X4,Y4",
        help="Pixel corners of a rectangle on the table: origin, along 0°, opposite, along 90°.",
    ),
]
FrameSize = Annotated[
    str | None, typer.Option(metavar="WxH", help="That rectangle's sides along 0° and 90°.")
]
Camera = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="From `fiber calibrate`: measure on the table, in mm."),
]
Board = Annotated[
    bool, typer.Option("--board", help="Take table and rosette from a board in each picture.")
]
Device = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="For networks: cpu, cuda, cuda:N or mps.  [default: a GPU that runs the kernels]",
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Of a CSV table that is not UTF-8 or UTF-16, such as cp1252."
    ),
]
Channel = Annotated[
    str | None,
    typer.Option(metavar="N", help="Measure only this channel, from 1; or red, green or blue."),
]


def parse_channel(text: str | None) -> int | None:
    """The number, from 1, of the channel that was typed."""
    if text is None:
        return None
    word = text.strip().lower()
    for number, colour in enumerate(("red", "green", "blue"), 1):
        if word in (colour, colour[0]):
            return number
    if not word.isdecimal() or not int(word):
        raise ValueError(f"a channel is a number from 1, or red, green or blue; got {text!r}")
    return int(word)


def parse_millimetres(text: str) -> float:
    """A length as it is typed: ``30``, ``29,8`` or ``30 mm``."""
    try:
        return float(text.lower().strip().removesuffix("mm").replace(",", "."))
    except ValueError:
        raise ValueError(f"a square's side is a number of millimetres, got {text!r}") from None


def parse_pairs(texts: list[str] | None, form: str) -> dict[str, str]:
    """The keys and values of an option that is repeated. `form` shows how it is typed."""
    pairs: dict[str, str] = {}
    for text in texts or []:
        key, sign, value = (part.strip() for part in text.partition("="))
        if not (key and sign):
            raise ValueError(f"write {form}, got {text!r}")
        if pairs.setdefault(key, value) != value:
            raise ValueError(f"{key} is given twice, as {pairs[key]!r} and {value!r}")
    return pairs


def view_keywords(
    roi: str | None, zero: str, clockwise: bool, frame: str | None, frame_size: str | None
) -> dict[str, Any]:
    """The library's keywords for what was typed."""
    from .._plans.plan import parse_roi
    from .._plans.spelling import parse_degrees, plain

    def words(text: str | None, separators: str) -> list[str] | None:
        return None if text is None else re.findall(f"[^ {separators}]+", plain(text))

    return {
        "roi": None if roi is None else parse_roi(roi),
        "zero": parse_degrees(zero),
        "clockwise": clockwise,
        "frame": words(frame, ",;()"),
        "frame_size": words(frame_size, "x×*,"),
    }
