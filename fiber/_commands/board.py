"""`fiber board`."""

from pathlib import Path
from typing import Annotated

import typer

from houghkit._cli.app import OverwriteOption, say, usage_errors
from houghkit._support.outputs import Outputs

from . import _options as options


def board(
    out: Annotated[Path, typer.Argument(help="The sheet to print: .pdf, .svg or .png.")],
    square: Annotated[
        str, typer.Option(metavar="MM", help="A square's side: 30 fills A4, 42 fills A3.")
    ] = "30",
    overwrite: OverwriteOption = False,
) -> None:
    """Write the board that `fiber calibrate` and --board look for.

    \b
    Example:
      fiber board board.pdf
    """
    import fiber

    with usage_errors(ValueError):
        side, outputs = options.parse_millimetres(square), Outputs([(out, [])], [], overwrite)
        with outputs.writing(out):
            fiber.write_board(out, square=side)
    say(f"wrote {out}: print it at 100 %, check its ruler, and glue it to something flat")
