"""`fiber map`."""

from dataclasses import asdict
from math import isnan
from pathlib import Path
from typing import Annotated

import typer

from houghkit._cli.app import EXIT_OTHER, FormatOption, OverwriteOption, say, usage_errors
from houghkit._support.outputs import Outputs
from houghkit._support.rows import Column, Format, write_rows

from . import _options as options

SUMMARY = [
    Column("mean", 2, 6, axial=True),
    *(Column(name, 2, 6) for name in ("spread", "largest")),
    *(Column(name, 0, 5) for name in ("x", "y")),
    Column("amplitude", 2),
    Column("wavelength", 0),
    Column("coverage", 2),
    Column("unit"),
]


def map(
    picture: Annotated[Path, typer.Argument(help="A photograph of one ply.")],
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write x, y, angle, confidence a window.")
    ] = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the map: .png, .pdf or .svg.")
    ] = None,
    window: Annotated[
        int | None, typer.Option(metavar="PX", min=16, help="A window's side; usually 108.")
    ] = None,
    step: Annotated[
        int | None, typer.Option(metavar="PX", min=1, help="Between windows; usually 36.")
    ] = None,
    roi: options.Roi = None,
    mask: options.Mask = None,
    zero: options.Zero = "0",
    clockwise: options.Clockwise = False,
    frame: options.Frame = None,
    frame_size: options.FrameSize = None,
    camera: options.Camera = None,
    board: options.Board = False,
    format: FormatOption = Format.table,
    overwrite: OverwriteOption = False,
) -> None:
    """Map the local fibre angle across a ply, and print its waviness.

    \b
    Example:
      fiber map ply3.jpg --csv grid.csv --figure map.png
    """
    import fiber
    from houghkit import read_mask, read_picture

    with usage_errors():
        keywords = options.view_keywords(roi, zero, clockwise, frame, frame_size)
        keywords |= {"camera": camera and fiber.load_camera(camera), "board": board}
        outputs = Outputs([(csv, [picture]), (figure, [picture])], [mask, camera], overwrite)
        counts = read_mask(mask) if mask else None
    image = read_picture(picture)
    with usage_errors():
        result = fiber.angle_map(image, window=window, step=step, mask=counts, **keywords)
    write_rows([asdict(result.waviness)], SUMMARY, format)
    if csv:
        with outputs.writing(csv):
            result.to_csv(csv)
    if figure:
        from .._reports.plots import save_map

        with outputs.writing(figure):
            save_map(result, image.pixels, figure)
    if isnan(result.waviness.spread):
        found = f"only {result.coverage:.0%} of it shows fibres"
        say(f"{picture}: {found if result.coverage >= 0.01 else 'no fibres found'}")
        raise typer.Exit(EXIT_OTHER)
