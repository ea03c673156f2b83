"""The options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class PresetName(StrEnum):
    """The choices of ``--preset``."""

    default = "default"
    paper = "paper"


class OptimizerName(StrEnum):
    """The choices of ``--optimizer``."""

    iwo = "iwo"
    backprop = "backprop"


IMAGES_HELP = "A folder of pictures; or, without MASKS, one that holds images/ and masks/."

Masks = Annotated[Path | None, typer.Argument(help="A folder of masks, named as the pictures are.")]
ModelFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="From `potato train`. Without it, no model is needed."),
]
Preset = Annotated[
    PresetName, typer.Option(case_sensitive=False, help="paper: exactly the paper's steps.")
]
Optimizer = Annotated[
    OptimizerName, typer.Option(case_sensitive=False, help="Weeds or back-propagation.")
]
Components = Annotated[
    str, typer.Option(metavar="LIST", help="auto, or up to three of R,G,B,Y,Cb,Cr,H,S,V,I.")
]
Hidden = Annotated[int, typer.Option(metavar="N", help="Hidden neurons.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Seed of the training.")]
