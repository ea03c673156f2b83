"""`fiber volume`."""

import math
import re
from collections.abc import Iterator
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from houghkit._cli.app import EXIT_OTHER, FormatOption, OverwriteOption, say, usage_errors
from houghkit._support.outputs import Outputs
from houghkit._support.rows import Column, Format, write_rows

from . import _options as options

if TYPE_CHECKING:
    from .._textures.scan import ScanSummary

COMPONENTS = {
    "axx": (2, 2),
    "ayy": (1, 1),
    "azz": (0, 0),
    "axy": (2, 1),
    "axz": (2, 0),
    "ayz": (1, 0),
}
COLUMNS = [
    Column("layer"),
    Column("position", 3),
    *(Column(name, 3, 6) for name in (*COMPONENTS, "axis_x", "axis_y", "axis_z", "alignment")),
    Column("angle", 1, axial=True),
    Column("tilt", 1),
    Column("share", 4, 6),
]


class Along(StrEnum):
    """The choices of ``--along``."""

    z = "z"
    y = "y"
    x = "x"


def volume(
    scan: Annotated[Path, typer.Argument(help="A TIFF stack, a folder of slices or a raw file.")],
    sigma: Annotated[
        float, typer.Option(metavar="VOXELS", help="The window: about a fibre's radius.")
    ] = 4.0,
    along: Annotated[
        Along | None, typer.Option(case_sensitive=False, help="Add a row for each layer.")
    ] = None,
    thickness: Annotated[int, typer.Option(metavar="VOXELS", min=1, help="Of a layer.")] = 1,
    mask: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A stack, or one picture, that is 0 where none counts."),
    ] = None,
    spacing: Annotated[
        str | None, typer.Option(metavar="Z,Y,X", help="A voxel's size, in place of the file's.")
    ] = None,
    channel: options.Channel = None,
    time: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The time to measure, from 1.")
    ] = None,
    shape: Annotated[
        str | None, typer.Option(metavar="Z,Y,X", help="Of a raw file: slices, rows, columns.")
    ] = None,
    dtype: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Of a raw file: uint8, uint16, '>u2', ...")
    ] = None,
    offset: Annotated[int, typer.Option(metavar="BYTES", help="Of a raw file's header.")] = 0,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw three cuts: .png, .pdf or .svg.")
    ] = None,
    directions: Annotated[
        Path | None, typer.Option(metavar="TIFF", help="Write every voxel's direction.")
    ] = None,
    block: Annotated[
        int | None,
        typer.Option(metavar="VOXELS", min=1, help="A block's slices and rows, to save memory."),
    ] = None,
    format: FormatOption = Format.table,
    overwrite: OverwriteOption = False,
) -> None:
    """Give a scan's orientation tensor and its main axis, for the whole and by layer.

    Exit status: 0 measured, 2 wrong usage, 3 anything else.

    \b
    Example:
      fiber volume scan.raw --shape 500,1024,1024 --dtype uint16 --along z --figure cuts.png
    """
    import fiber
    from houghkit import read_stack

    from .._textures.scan import voxel_size

    with usage_errors():
        sides = None if shape is None else _three(shape, int, "--shape")
        stack = read_stack(scan, shape=sides, dtype=dtype and dtype.strip().lower(), offset=offset)
        chosen = {"channel": options.parse_channel(channel), "time": time}
        for (name, number), axis in zip(chosen.items(), "CT", strict=True):
            most = stack.sizes.get(axis, 3 if axis == "C" and "S" in stack.axes else 1)
            if number and number > most:
                raise ValueError(f"there is no {name} {number}, only {most}")
        voxels = stack.volume(**{name: n - 1 for name, n in chosen.items() if n})
        sizes = voxel_size(stack) if spacing is None else _three(spacing, float, "--spacing")
        masks = read_stack(mask).files if mask else ()
        outputs = Outputs(
            [(figure, stack.files), (directions, stack.files)], [*masks, *stack.files], overwrite
        )
        if figure:
            from .._textures import figures

            figures.check_format(figure)
        if directions and directions.suffix.lower() not in (".tif", ".tiff"):
            raise ValueError(f"cannot write {directions}: the directions need the suffix .tif")
    if spacing is None and sizes:
        say(f"voxel size (z, y, x): {', '.join(f'{n:g}' for n in sizes)} {stack.unit or ''}")
    with usage_errors(ValueError), outputs.writing(directions) if directions else nullcontext():
        summary = fiber.measure_volume(
            voxels,
            sigma,
            mask=mask,
            spacing=sizes,
            along=along or "z",
            thickness=thickness,
            directions=directions,
            unit=stack.unit if spacing is None else None,
            cuts=figure is not None,
            block=block,
        )
    write_rows(_rows(summary, along is not None), COLUMNS, format)
    if figure:
        with outputs.writing(figure):
            figures.save_cuts(summary, figure)
    if math.isnan(summary.tensor[0, 0]):
        say(f"{scan}: no fibres found; the part that counts is flat, or nowhere 7 voxels wide")
        raise typer.Exit(EXIT_OTHER)


def _three(text: str, kind: Any, option: str) -> list[Any]:
    from .._plans.spelling import plain

    try:
        numbers = [kind(word) for word in re.findall(r"[^ ,;x×*()\[\]]+", plain(text))]
    except ValueError:
        numbers = []
    if len(numbers) != 3:
        raise ValueError(f"{option} takes three numbers, as Z,Y,X, got {text!r}")
    return numbers


def _rows(summary: "ScanSummary", by_layer: bool) -> Iterator[dict[str, Any]]:
    from houghkit import angles

    from .._textures.scan import main_axis

    rows: list[Any] = [("all", None, summary.tensor, summary.shares.sum())]
    if by_layer:
        numbers = range(1, len(summary.layers) + 1)
        rows += zip(numbers, summary.positions, summary.layers, summary.shares, strict=True)
    for layer, position, tensor, share in rows:
        (z, y, x), alignment = main_axis(tensor)
        yield {
            **{"layer": layer, "position": position, "share": share, "alignment": alignment},
            **{name: tensor[index] for name, index in COMPONENTS.items()},
            **{"axis_x": x, "axis_y": y, "axis_z": z},
            "angle": angles.wrap(math.degrees(math.atan2(-y, x))),  # y points down
            "tilt": math.degrees(math.atan2(abs(z), math.hypot(x, y))),
        }
