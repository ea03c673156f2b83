"""`fiber calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from houghkit._cli.app import FormatOption, OverwriteOption, say, usage_errors
from houghkit._support.inputs import list_pictures
from houghkit._support.outputs import Outputs
from houghkit._support.rows import Column, Format, write_rows

from . import _options as options

SUMMARY = [
    Column("pictures", 0),
    Column("error", 2),
    Column("angle_error", 3),
    Column("focal", 0),
    Column("k1", 3, 6),
]


def calibrate(
    pictures: Annotated[
        list[Path],
        typer.Argument(metavar="PICTURES...", help="About a dozen of the board, or their folder."),
    ],
    square: Annotated[str, typer.Option(metavar="MM", help="A square's side, as printed.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The camera file to write.")],
    format: FormatOption = Format.table,
    overwrite: OverwriteOption = False,
) -> None:
    """Find a camera's lens and the table from pictures of the board.

    In the first picture the board lies on the table, with its arrow along the part's 0°. In the
    others it is held in each corner and at each edge of the picture, tilted in different ways.

    \b
    Example:
      fiber calibrate board/ --square 30 --out camera.json
    """
    import fiber

    with usage_errors():
        files = list_pictures(pictures)
        outputs = Outputs([(out, files)], [], overwrite)
        camera = fiber.calibrate(files, square=options.parse_millimetres(square))
    for cause in camera.skipped:
        say(f"left out {cause}")
    with outputs.writing(out):
        camera.save(out)
    row = {**vars(camera), "focal": camera.lens.focal[0], "k1": camera.lens.distortion[0]}
    write_rows([row], SUMMARY, format)
    say(
        f"wrote {out}, with the table from {files[0]}: the error is {camera.error:.2f} pixels,"
        f" and angles are good to {camera.angle_error:.2g}° (one sigma)"
    )
