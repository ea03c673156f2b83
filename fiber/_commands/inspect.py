"""`fiber inspect`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
USUAL_NAME = "IMG_0001.jpeg"  # for the table's width, where the pictures are still to come
ATTEMPT = Column("attempt", 0)
RECORD = (
    *map(Column, ("reason", "tolerance", "shear", "checksum", "captured", "record")),
    *(ATTEMPT, Column("accepted")),
)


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
    camera: options.Camera = None,
    board: options.Board = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Judge each ply as its picture arrives in the folder.")
    ] = False,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="PLY=REASON", help="Let a ply's last try stand, on your word."),
    ] = None,
    record: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="For the report's head and the rows: serial=0042."),
    ] = None,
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
      fiber inspect plies/ --layup "[0/+-45/90]s" --camera camera.json --watch
    """
    import fiber

    from .._plans.spelling import parse_tolerance

    with usage_errors():
        if not paths and plan is None:
            raise ValueError("name the pictures or folders to inspect, or a --plan")
        keywords = {
            "layup": layup,
            "plan": plan,
            "before": before,
            "tolerance": None if tolerance is None else parse_tolerance(tolerance),
            "families": families,
            "method": method,
            "weights": weights,
            "device": device,
            "mask": mask,
            "camera": camera,
            "board": board,
            "accept": options.parse_pairs(accept, "--accept PLY=REASON"),
            "record": options.parse_pairs(record, "--record KEY=VALUE"),
            "encoding": encoding,
            **options.view_keywords(roi, zero, clockwise, frame, frame_size),
        }
        if watch and (len(paths or ()) != 1 or target or dry_run):
            raise ValueError("--watch takes one folder and a --layup or --plan, and no --dry-run")
    if watch and paths:
        raise typer.Exit(_watch(paths[0], keywords, format, report, overwrite))

    with usage_errors():
        inspection = fiber.inspect(paths or (), target=_join_targets(target, families), **keywords)
        if report and not dry_run:
            masks = [ply.mask for ply in inspection.plies if isinstance(ply.mask, Path)]
            pictures = [ply.file for ply in inspection.plies]
            others = [plan, before, weights, mask, camera, *masks]
            outputs = Outputs([(report, pictures)], others, overwrite)
    columns = _columns(inspection.plies, format, max(len(str(p.file)) for p in inspection.plies))
    if dry_run:
        raise typer.Exit(_list_plies(inspection.plies, columns, format))

    verdicts: set[str] = set()
    kept: list[Row] = []

    def counted(rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            verdicts.add(overall([row]))
            if report:
                kept.append(row)
            yield row

    total = sum(max(families, len(ply.targets)) for ply in inspection.plies)
    with closing(inspection):
        _write(counted(track(inspection, total, "Inspecting")), columns, format)
    if report:
        with outputs.writing(report):
            fiber.write_report(kept, report)
    raise typer.Exit(EXIT_STATUS[overall(verdicts)])


def _watch(
    folder: Path, keywords: dict[str, Any], format: Format, report: Path | None, overwrite: bool
) -> int:
    import fiber

    from .._reports.summary import summarize

    with usage_errors():
        watch = fiber.watch(folder, report=report, overwrite=overwrite, tell=say, **keywords)
    columns = _columns(watch.plies, format, len(str(folder / USUAL_NAME)))
    if format is Format.table:
        columns.insert(2, ATTEMPT)
    with closing(watch), usage_errors(ValueError):
        _write(watch, columns, format)
    plies = summarize(watch.rows)
    accepted = [ply.label for ply in plies if ply.acceptances]
    passed = f"done: {len(plies) - len(accepted)} of {len(plies)} plies passed"
    say(f"{passed}; accepted: ply {', '.join(accepted)}" if accepted else passed)
    return EXIT_OTHER if accepted else 0


def _write(rows: Iterable[Row], columns: Sequence[Column], format: Format) -> None:
    """The table has no column for an acceptance, so its message tells."""

    def told(row: Row) -> Mapping[str, Any]:
        if not row.accepted:
            return row
        note = "accepted by {user} ({reason})".format_map(row.accepted)
        return {**row, "message": f"{note}; {row.message}"}

    write_rows(map(told, rows) if format is Format.table else rows, columns, format)


def _join_targets(targets: list[str] | None, families: int) -> str | None:
    """Options list their numbers with commas, so 0,90 is two angles, though 22,5 is one."""
    from .._plans.plan import is_cross

    if not targets:
        return None
    text = "/".join(targets)
    is_list = "/" not in text and (families > 1 or is_cross(text))
    return text.replace(",", "/") if is_list else text


def _columns(plies: Sequence["Ply"], format: Format, file_width: int) -> list[Column]:
    name = Column("name", width=max(len(ply.name) for ply in plies))
    columns = [
        Column("file", width=min(file_width, MAX_FILE_COLUMN)),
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
        return [*columns, name, *RECORD]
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
