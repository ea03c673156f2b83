"""The options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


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
