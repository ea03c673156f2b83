"""`fiber inspect`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from houghkit._cli.app import (
    EXIT_FAILED,
    EXIT_OTHER,
    FormatOption,
    OverwriteOption,
    say,
    usage_errors,
)
from houghkit._support.outputs import Outputs
from houghkit._support.progress import track
from houghkit._support.rows import Column, Format, write_rows

from .._inspection.row import Row, overall
from . import _options as options

if TYPE_CHECKING:
    from .._plans.plan import Ply

EXIT_STATUS = {"ok": 0, "pass": 0, "fail": EXIT_FAILED, "uncertain": EXIT_OTHER}
MAX_FILE_COLUMN = 60


def inspect(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATHS...", help="Pictures and folders.")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="DEG", help="The planned angle of every ply; 0/90 for cloth."),
    ] = None,
    layup: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="A laminate code; pictures meet plies in natural order."),
    ] = None,
    plan: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE",
            help="CSV or .xlsx: target; optionally file, ply, tolerance, roi, mask.",
        ),
    ] = None,
    before: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The tool before the first ply; what is unchanged is left out."
        ),
    ] = None,
    tolerance: Annotated[
        str | None,
        typer.Option(metavar="DEG", help="The allowed deviation to either side.  [default: 3]"),
    ] = None,
    families: Annotated[
        int, typer.Option(metavar="N", help="Directions a picture; cloth has 2.")
    ] = 1,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="robust_hough (default), canny_hough, hough, normalized_hough, structure_tensor,"
            " fft, or a network: attnorm_dhn, att_dhn, norm_dhn, dhn.",
        ),
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A network from `fiber train`.")
    ] = None,
    device: options.Device = None,
    roi: options.Roi = None,
    mask: options.Mask = None,
    zero: options.Zero = "0",
    clockwise: options.Clockwise = False,
    frame: options.Frame = None,
    frame_size: options.FrameSize = None,
    encoding: options.Encoding = None,
    format: FormatOption = Format.table,
    report: Annotated[
        Path | None, typer.Option(metavar="HTML", help="Also write a page to print and sign.")
    ] = None,
    overwrite: OverwriteOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print file, ply and target; measure nothing.")
    ] = False,
) -> None:
    """Measure the fibre angle in pictures, and judge each ply against its plan.

    Exit status: 0 all ok or pass, 1 any fail, 2 wrong usage, 3 anything else.

    \b
    Example:
      fiber inspect plies/ --layup "[0/+-45/90]s" --report report.html
    """
    import fiber

    from .._plans.spelling import parse_tolerance

    with usage_errors():
        if not paths and plan is None:
            raise ValueError("name the pictures or folders to inspect, or a --plan")
        inspection = fiber.inspect(
            paths or (),
            target=_join_targets(target, families),
            layup=layup,
            plan=plan,
            before=before,
            tolerance=None if tolerance is None else parse_tolerance(tolerance),
            families=families,
            method=method,
            weights=weights,
            device=device,
            mask=mask,
            encoding=encoding,
            **options.view_keywords(roi, zero, clockwise, frame, frame_size),
        )
        if report and not dry_run:
            masks = [ply.mask for ply in inspection.plies if isinstance(ply.mask, Path)]
            pictures = [ply.file for ply in inspection.plies]
            outputs = Outputs(
                [(report, pictures)], [plan, before, weights, mask, *masks], overwrite
            )
    columns = _columns(inspection.plies, format)
    if dry_run:
        raise typer.Exit(_list_plies(inspection.plies, columns, format))

    statuses: set[str] = set()
    kept: list[Row] = []

    def counted(rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            statuses.add(row.status)
            if report:
                kept.append(row)
            yield row

    total = sum(max(families, len(ply.targets)) for ply in inspection.plies)
    with closing(inspection):
        write_rows(counted(track(inspection, total, "Inspecting")), columns, format)
    if report:
        with outputs.writing(report):
            fiber.write_report(kept, report)
    raise typer.Exit(EXIT_STATUS[overall(statuses)])


def _join_targets(targets: list[str] | None, families: int) -> str | None:
    """Options list their numbers with commas, so 0,90 is two angles, though 22,5 is one."""
    from .._plans.plan import is_cross

    if not targets:
        return None
    text = "/".join(targets)
    is_list = "/" not in text and (families > 1 or is_cross(text))
    return text.replace(",", "/") if is_list else text


def _columns(plies: Sequence["Ply"], format: Format) -> list[Column]:
    width = min(max(len(str(ply.file)) for ply in plies), MAX_FILE_COLUMN)
    name = Column("name", width=max(len(ply.name) for ply in plies))
    columns = [
        Column("file", width=width),
        Column("ply", 0, len(str(len(plies)))),
        Column("family", 0),
        Column("angle", 2, 6, axial=True),
        Column("uncertainty", 2),
        Column("confidence", 2),
        Column("target", 1, axial=True),
        Column("deviation", 2),
        Column("status", width=len("uncertain")),
        Column("message"),
        Column("coverage", 2),
    ]
    if format is not Format.table:
        return [*columns, name]
    # To be read, a name stands by its ply, and the message of any length comes last.
    columns.insert(-2, columns.pop())
    return [*columns[:2], name, *columns[2:]] if name.width else columns


def _list_plies(plies: Sequence["Ply"], columns: Sequence[Column], format: Format) -> int:
    rows = (
        {"file": ply.file, "ply": ply.number, "target": target, "name": ply.name}
        for ply in plies
        for target in ply.targets or [None]
    )
    shown = ["file", "ply", "target", *(["name"] if any(ply.name for ply in plies) else [])]
    write_rows(rows, [column for column in columns if column.name in shown], format)
    problems = [ply for ply in plies if ply.problem or not ply.file.exists()]
    for ply in problems:
        say(f"{ply.file}: {ply.problem or 'no such file'}")
    return EXIT_OTHER if problems else 0
