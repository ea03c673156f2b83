"""`fiber synth`: write a data set with exact angles."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from houghkit._cli.app import say
from houghkit._support.errors import describe
from houghkit._support.progress import track

from ..scenes._kinds import ALL_KINDS, DIRECTIONLESS, KINDS
from ._lists import names

_KIND_HELP = (
    f"Among {', '.join(ALL_KINDS)} and {DIRECTIONLESS}; repeat it or use commas. "
    f"[default: {','.join(KINDS)}]"
)


def synth(
    folder: Annotated[Path, Argument(help="A new or empty folder.")],
    kind: Annotated[list[str] | None, Option(metavar="NAME", help=_KIND_HELP)] = None,
    count: Annotated[int | None, Option(help="Pictures of each kind. [default: 180]")] = None,
    size: Annotated[str, Option(metavar="N|WxH", help="Pixels.")] = "200",
    seed: Annotated[int, Option(help="Another seed gives other scenes.")] = 0,
    whole_degrees: Annotated[
        bool, Option("--whole-degrees", help="No angles between the degrees.")
    ] = False,
    splits: Annotated[
        bool, Option("--splits", help="Divide 3 : 2 : 3 into train, val and test.")
    ] = False,
    paper: Annotated[
        bool, Option("--paper", help="180 whole angles × 80 lights, split 5400 / 3600 / 5400.")
    ] = False,
    color: Annotated[bool, Option("--color", help="RGB, with red and green lasers.")] = False,
    ply_photos: Annotated[
        Path | None, Option("--from", metavar="PHOTOS", help="Cut the plies from photographs.")
    ] = None,
    mold_photos: Annotated[
        Path | None, Option("--mold", metavar="PHOTOS", help="Photographs of bare mould.")
    ] = None,
    fiber_width: Annotated[float | None, Option(help="Of the finest streaks, in pixels.")] = None,
    amplitude: Annotated[float | None, Option(help="Of wavy scenes, in degrees.")] = None,
    wavelength: Annotated[float | None, Option(help="Of wavy scenes, in pixels.")] = None,
    shear: Annotated[float | None, Option(help="Of woven scenes, in degrees.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a set in FOLDER.")] = False,
) -> None:
    """Write scenes with exact angles, their ply masks and a labels.csv.

    \b
    Examples:
      fiber synth scenes --count 360
      fiber synth own --from plies/ --mold mould/ --splits
    """
    from ..scenes import write_dataset

    sides = re.fullmatch(r"(\d{1,9})(?:[x×](\d{1,9}))?", size.lower().replace(" ", ""))
    if sides is None:
        raise BadParameter(f"{size!r} is not a size such as 200 or 640x480", param_hint="--size")
    options = {
        "fiber_width": fiber_width,
        "amplitude": amplitude,
        "wavelength": wavelength,
        "shear": shear,
    }
    try:
        written = write_dataset(
            folder,
            names(kind) or KINDS,
            count=count,
            size=(int(sides[2] or sides[1]), int(sides[1])),
            seed=seed,
            whole_degrees=whole_degrees,
            splits=splits,
            paper=paper,
            color=color,
            ply_photos=ply_photos,
            mold_photos=mold_photos,
            overwrite=overwrite,
            progress=track,
            **{name: value for name, value in options.items() if value is not None},
        )
    except (ValueError, FileExistsError, FileNotFoundError) as error:  # but not a full disk
        raise BadParameter(describe(error)) from None
    say(f"wrote {written} pictures, their masks and labels.csv to {folder}")
