"""`potato segment`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from houghkit._cli.app import EXIT_OTHER, FormatOption, OverwriteOption, usage_errors
from houghkit._support.batch import map_in_order
from houghkit._support.errors import describe
from houghkit._support.outputs import Outputs
from houghkit._support.progress import track
from houghkit._support.rows import Column, Format, write_rows

from . import _options as options

MEASURES = [
    Column("tuber", 0),
    *(Column(name, 0, 5) for name in ("x", "y")),
    Column("area", 0, 7),
    *(Column(name, 1, 6) for name in ("length", "width")),
    *(Column(name, 2) for name in ("ratio", "roundness")),
    *(Column(name, 1) for name in ("lab_l", "lab_a", "lab_b")),
    Column("cut", width=5),
    Column("unit"),
    Column("status", width=9),
    Column("message"),
]

Row = dict[str, Any]


def segment(
    paths: Annotated[list[Path], typer.Argument(help="Pictures, and folders of them.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="Write masks and numbered overlays here."),
    ] = None,
    model: options.ModelFile = None,
    mm_per_pixel: Annotated[
        float | None, typer.Option(metavar="MM", help="Give sizes in millimetres.")
    ] = None,
    format: FormatOption = Format.table,
    overwrite: OverwriteOption = False,
) -> None:
    """Find the tubers in pictures, and print a row for each.

    \b
    Example:
      potato segment photos/ --out results/ --mm-per-pixel 0.2 --format csv
    """
    import potato
    from houghkit._support.files import write_image

    from .._drawing import overlay
    from .._files import list_photographs, output_names
    from .._photograph import read_photograph
    from .._tubers.measure import check_scale, measure, regions

    with usage_errors():
        check_scale(mm_per_pixel)
        trained = potato.load(model) if model else None
        pictures = list_photographs(paths)
        names = output_names(pictures, out or Path())
        if out:
            made = zip(names, pictures, strict=True)
            sources = [(name, [picture]) for pair, picture in made for name in pair]
            outputs = Outputs(sources, [model], overwrite)
            out.mkdir(parents=True, exist_ok=True)
    blank = dict.fromkeys(column.name for column in MEASURES)

    def job(number: int) -> list[Row]:
        row = {**blank, "file": str(pictures[number])}
        try:
            photograph = read_photograph(pictures[number])
            rgb, mask = photograph.rgb, photograph.segment(trained)
            found = regions(mask)
            if out:
                results = photograph.to_file(mask), overlay(rgb, found)
                for name, drawn in zip(names[number], results, strict=True):
                    with outputs.writing(name):
                        write_image(name, drawn)
        except (ValueError, OSError, MemoryError) as error:
            return [{**row, "status": "error", "message": describe(error)}]
        return [
            {**row, **tuber._asdict(), "tuber": tuber.number, "status": "ok"}
            | photograph.locate(tuber.x, tuber.y)
            for tuber in measure(found, mask.shape, rgb, mm_per_pixel)
        ] or [{**row, "status": "no_tubers"}]

    statuses = set()

    def rows() -> Iterator[Row]:
        for own in track(map_in_order(job, range(len(pictures))), len(pictures), "segmenting"):
            statuses.add(own[0]["status"])
            yield from own

    file = Column("file", width=max(len(str(path)) for path in pictures))
    write_rows(rows(), [file, *MEASURES], format)
    if "error" in statuses:
        raise typer.Exit(EXIT_OTHER)
