"""The options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from houghkit._support.rows import Column, Format


class PresetName(StrEnum):
    """The choices of ``--preset``."""

    default = "default"
    paper = "paper"


IMAGES_HELP = "A folder of pictures; or, without MASKS, one that holds images/ and masks/."

Masks = Annotated[Path | None, typer.Argument(help="A folder of masks, named as the pictures are.")]
ModelFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="From `potato train`; else each picture calibrates itself."),
]


def in_order(columns: list[Column], format: Format) -> list[Column]:
    """In a table the message comes last, or it would push the columns after it out of line."""
    return sorted(columns, key=lambda column: format is Format.table and column.name == "message")
