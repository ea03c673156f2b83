"""`fiber texture`."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from houghkit._cli.app import EXIT_OTHER, FormatOption, OverwriteOption, usage_errors
from houghkit._support.files import write_image, written_whole
from houghkit._support.outputs import Outputs
from houghkit._support.progress import track
from houghkit._support.rows import Column, Format, write_rows

from . import _options as options
from .inspect import MAX_FILE_COLUMN

if TYPE_CHECKING:
    from .._textures.planes import TextureRow

PLACE = [Column("plane", 0), Column("channel", 0)]
BINS = [Column("file"), *PLACE, Column("angle", 2), Column("share", 6)]


def texture(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATHS...", help="Pictures, stacks and folders.")
    ],
    sigma: Annotated[
        float, typer.Option(metavar="PX", help="The window: about the distance between fibres.")
    ] = 4.0,
    mask: options.Mask = None,
    channel: options.Channel = None,
    peaks: Annotated[int, typer.Option(metavar="N", help="The most families to fit.")] = 2,
    histogram: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Also write each row's histogram.")
    ] = None,
    bins: Annotated[int, typer.Option(metavar="N", help="Of that histogram.")] = 180,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each row's overlay and polar plot.")
    ] = None,
    format: FormatOption = Format.table,
    overwrite: OverwriteOption = False,
) -> None:
    """Give the distribution of directions in each picture, plane and channel.

    Exit status: 0 all measured, 2 wrong usage, 3 a row has an error.

    \b
    Example:
      fiber texture micrographs/ --format csv --figures figures/ > textures.csv
    """
    import fiber

    with usage_errors():
        textures = fiber.measure_textures(
            paths,
            sigma=sigma,
            mask=mask,
            channel=options.parse_channel(channel),
            peaks=peaks,
            bins=bins,
            overlays=figures is not None,
        )
        planned = textures.planned
        names = _figure_names(planned, figures) if figures else [()] * len(planned)
        drawn = [(f, [row.file]) for row, pair in zip(planned, names, strict=True) for f in pair]
        files = list(dict.fromkeys(row.file for row in planned))
        outputs = Outputs([(histogram, files), *drawn], [mask, *files], overwrite)

    statuses: set[str] = set()

    def finished(table: Any) -> Iterator[dict[str, Any]]:
        for row, pair in zip(track(textures, len(planned), "Measuring"), names, strict=True):
            statuses.add(row.status)
            if table and row.histogram:
                write_rows(_bins(row), BINS, Format.csv, table, header=False)
            if pair and row.histogram and row.overlay is not None:
                from .._textures.figures import save_polar_plot

                with outputs.writing(pair[0]):
                    write_image(pair[0], row.overlay)
                with outputs.writing(pair[1]):
                    save_polar_plot(row.histogram, row.peaks, pair[1])
            yield _fields(row, peaks)

    with closing(textures), ExitStack() as stack:
        table = None
        if histogram:
            stack.enter_context(outputs.writing(histogram))
            draft = stack.enter_context(written_whole(histogram))
            table = stack.enter_context(
                draft.open("w", encoding="utf-8", errors="backslashreplace")
            )
            write_rows([], BINS, Format.csv, table)
        write_rows(finished(table), _columns(files, peaks), format)
    raise typer.Exit(EXIT_OTHER if "error" in statuses else 0)


def _columns(files: Sequence[Path], peaks: int) -> list[Column]:
    families = (
        (Column(f"angle{n}", 1, axial=True), Column(f"spread{n}", 1), Column(f"share{n}", 2))
        for n in range(1, peaks + 1)
    )
    return [
        Column("file", width=min(max(len(str(file)) for file in files), MAX_FILE_COLUMN)),
        *PLACE,
        *(Column("mean", 1, 5, axial=True), Column("spread", 1), Column("order", 3)),
        *(column for family in families for column in family),
        *(Column(name, 3, 6) for name in ("axx", "ayy", "axy")),
        Column("status", width=len("no_fibers")),
        Column("message"),
    ]


def _fields(row: "TextureRow", peaks: int) -> dict[str, Any]:
    fields = dict.fromkeys(column.name for column in _columns([row.file], peaks)) | vars(row)
    if found := row.histogram:
        (axx, axy), (_, ayy) = found.tensor
        fields.update(mean=found.mean, spread=found.spread, order=found.order)
        fields.update(axx=axx, ayy=ayy, axy=axy)
    for n, peak in enumerate(row.peaks, 1):
        fields.update({f"{name}{n}": value for name, value in peak._asdict().items()})
    return fields


def _bins(row: "TextureRow") -> Iterator[dict[str, Any]]:
    assert row.histogram
    weights = row.histogram.weights
    for angle, share in zip(row.histogram.angles, weights / weights.sum(), strict=True):
        yield {**vars(row), "angle": angle, "share": share}


def _figure_names(rows: Sequence["TextureRow"], folder: Path) -> list[tuple[Path, ...]]:
    """The figures' folders mirror the pictures', and a name says as much as tells it apart."""
    places = {row.file: Path(os.path.abspath(row.file)) for row in rows}  # noqa: PTH100
    root = os.path.commonpath([place.parent for place in places.values()])
    stems = Counter(str(place.with_suffix("")).casefold() for place in places.values())
    stacks = {row.file for row in rows if (row.plane or 1) > 1}
    names: list[tuple[Path, ...]] = []
    for row in rows:
        place = places[row.file]
        is_unique = stems[str(place.with_suffix("")).casefold()] == 1
        name = str((place.with_suffix("") if is_unique else place).relative_to(root))
        name += f"-plane{row.plane}" * (row.file in stacks)
        name += f"-channel{row.channel}" * (row.channel is not None)
        names.append((folder / f"{name}-overlay.png", folder / f"{name}-polar.png"))
    return names
