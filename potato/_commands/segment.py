"""`potato segment`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from houghkit._cli.app import EXIT_OTHER, FormatOption, OverwriteOption, say, usage_errors
from houghkit._support.batch import map_in_order
from houghkit._support.errors import describe
from houghkit._support.outputs import Outputs
from houghkit._support.progress import track
from houghkit._support.rows import Column, Format, write_rows

from .._tubers.scale import DENSITY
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
    *(Column(name, 1, 6) for name in ("thickness", "weight")),
    *(Column(name, 2) for name in ("green", "dark")),
    Column("grade", width=11),
    Column("mm_per_pixel", 4),
]
TOTALS = [
    Column("grade", width=12),
    Column("tubers", 0),
    Column("weight", 0, 8),
    *(Column(name, 3) for name in ("share", "weight_share", "green", "dark")),
    Column("cut", 0),
    Column("message"),
]
SUMMARY_FORMATS = {".csv": Format.csv, ".jsonl": Format.jsonl, ".txt": Format.table}

Row = dict[str, Any]


def segment(
    paths: Annotated[list[Path], typer.Argument(help="Pictures, and folders of them.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="Write masks and numbered overlays here."),
    ] = None,
    model: options.ModelFile = None,
    mm_per_pixel: Annotated[
        float | None, typer.Option(metavar="MM", help="Give sizes in millimetres, and weights.")
    ] = None,
    marker_mm: Annotated[
        float | None,
        typer.Option(metavar="D", help="Or take the scale from a round marker of this diameter."),
    ] = None,
    roi: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Seek tubers only here, in pixels.")
    ] = None,
    density: Annotated[float, typer.Option(metavar="G/CM3", help="For the weights.")] = DENSITY,
    grades: Annotated[
        str | None, typer.Option(metavar="LIST", help="Sort by width at these limits: 35,50,65.")
    ] = None,
    summary: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Totals as .csv, .jsonl or .txt, and a histogram beside."
        ),
    ] = None,
    format: FormatOption = Format.table,
    overwrite: OverwriteOption = False,
) -> None:
    """Find the tubers in pictures, and print a row for each, and for each object in doubt.

    \b
    Example:
      potato segment photos/ --out results/ --mm-per-pixel 0.2 --format csv
      potato segment photos/ --marker-mm 25.75 --grades 35,50,65 --summary lot.csv
    """
    import potato
    from houghkit._support.files import write_image, written_whole
    from houghkit._support.roi import split_numbers

    from .._drawing import overlay, save_histogram
    from .._files import list_photographs, output_names
    from .._grade import check_settings, grade_picture
    from .._photograph import read_photograph
    from .._summary import Sample, summary_rows

    with usage_errors():
        region = None if roi is None else split_numbers(roi)
        limits = [] if grades is None else [_limit(text) for text in split_numbers(grades)]
        settings = check_settings(mm_per_pixel, marker_mm, region, density, limits)
        if summary and summary.suffix.lower() not in SUMMARY_FORMATS:
            raise ValueError(f"the summary's suffix must be one of {', '.join(SUMMARY_FORMATS)}")
        histogram = summary.with_name(f"{summary.stem}_histogram.png") if summary else None
        trained = potato.load(model) if model else None
        pictures = list_photographs(paths)
        names = output_names(pictures, out or Path())
        made = zip(names, pictures, strict=True) if out else []
        sources = [(name, [picture]) for pair, picture in made for name in pair]
        outputs = Outputs(
            [*sources, (summary, pictures), (histogram, pictures)], [model], overwrite
        )
        if out:
            out.mkdir(parents=True, exist_ok=True)
    if limits and not (mm_per_pixel or marker_mm):
        say("note: without --mm-per-pixel or --marker-mm, the grades are in pixels")

    def job(number: int) -> Sample:
        try:
            photograph = read_photograph(pictures[number])
            placed = settings._replace(roi=photograph.place(settings.roi))
            graded = grade_picture(photograph.rgb, trained, placed, photograph.opaque)
            if out:
                mask_name, overlay_name = names[number]
                if graded.status != "error":  # an empty mask could be taken for the truth
                    with outputs.writing(mask_name):
                        write_image(mask_name, photograph.to_file(graded.mask))
                with outputs.writing(overlay_name):
                    write_image(overlay_name, overlay(photograph.rgb, graded, placed.roi))
        except (ValueError, OSError, MemoryError) as error:
            return Sample(str(pictures[number]), [], "error", describe(error))
        tubers = [photograph.locate(tuber) for tuber in graded.tubers]
        return Sample(
            str(pictures[number]), tubers, graded.status, graded.message, graded.mm_per_pixel
        )

    samples = []
    blank = dict.fromkeys(column.name for column in MEASURES)

    def rows() -> Iterator[Row]:
        for sample in track(map_in_order(job, range(len(pictures))), len(pictures), "segmenting"):
            samples.append(sample if summary else sample._replace(tubers=[]))
            row = {**blank, "file": sample.name, "mm_per_pixel": sample.mm_per_pixel}
            for tuber in sample.tubers:
                yield row | tuber._asdict() | {"tuber": tuber.number}
            if not sample.tubers:
                yield row | {"status": sample.status, "message": sample.message}

    file = Column("file", width=max(len(str(path)) for path in pictures))
    write_rows(rows(), options.in_order([file, *MEASURES], format), format)
    if summary and histogram:
        totals = summary_rows(samples, settings.scale.grades)
        with (
            outputs.writing(summary),
            written_whole(summary) as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace") as stream,
        ):
            write_rows(totals, [file, *TOTALS], SUMMARY_FORMATS[summary.suffix.lower()], stream)
        with outputs.writing(histogram):
            lot = [tuber for sample in samples for tuber in sample.tubers]
            save_histogram(lot, settings.scale.grades, histogram)
    if any(sample.status == "error" for sample in samples):
        raise typer.Exit(EXIT_OTHER)


def _limit(text: str) -> float:
    try:
        return float(text.lower().removesuffix("mm"))
    except ValueError:
        raise ValueError(
            f"--grades takes widths such as 35,50,65 or 42.5,60, got {text!r}"
        ) from None
