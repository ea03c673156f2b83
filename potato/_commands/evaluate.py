"""`potato evaluate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from houghkit._cli.app import EXIT_OTHER, FormatOption, usage_errors
from houghkit._support.batch import map_in_order
from houghkit._support.errors import describe
from houghkit._support.progress import track
from houghkit._support.rows import Column, Format, write_rows

from . import _options as options

SCORES = ("cdr", "far", "frr", "iou")
COUNTS = ("tubers", "doubtful", "true_tubers")
OUTCOMES = ("right", "flagged", "wrong")

Row = dict[str, Any]


def evaluate(
    images: Annotated[Path, typer.Argument(help=options.IMAGES_HELP)],
    masks: options.Masks = None,
    model: options.ModelFile = None,
    preset: Annotated[
        options.PresetName | None,
        typer.Option(
            case_sensitive=False,
            help="Train on every second picture and score the others, with both optimisers.",
        ),
    ] = None,
    runs: Annotated[int, typer.Option(metavar="N", help="Seeded runs of --preset.")] = 15,
    format: FormatOption = Format.table,
) -> None:
    """Score segmentation against masks: CDR, FAR, FRR, IoU and the counts of tubers.

    \b
    Example:
      potato evaluate photos/ masks/ --model rig.json
      potato evaluate photos/ masks/ --preset paper
    """
    import numpy as np

    import potato

    from .._files import match_masks, read_pair

    with usage_errors():
        if model and preset:
            raise ValueError("--preset trains its own models: leave out --model")
        trained = potato.load(model) if model else None
        matched = match_masks(images, masks)
        if preset:
            labelled = [read_pair(*pair) for pair in track(matched, len(matched), "reading")]
            table = potato.compare_optimizers(labelled, preset=preset.value, runs=runs)
    if preset:
        columns = [Column(name, 4, 6) for name in table[0] if name != "optimizer"]
        write_rows(table, [Column("optimizer"), *columns], format)
        return
    missing = dict.fromkeys([*SCORES, *COUNTS, "outcome"])

    def job(pair: tuple[Path, Path]) -> Row:
        try:
            result = potato.assess(*read_pair(*pair), trained)
        except (ValueError, OSError, MemoryError) as error:
            return {"file": str(pair[0]), **missing, "message": describe(error)}
        return {"file": str(pair[0]), **result.scores._asdict(), **result._asdict()}

    scored: list[Row] = []

    def rows() -> Iterator[Row]:
        for row in track(map_in_order(job, matched), len(matched), "scoring"):
            if row["outcome"]:
                scored.append(row)
            yield row
        means = {name: np.mean([row[name] for row in scored]) for name in SCORES + COUNTS if scored}
        outcomes = [row["outcome"] for row in scored]
        tally = ", ".join(f"{outcomes.count(name)} {name}" for name in OUTCOMES)
        message = f"{len(scored)} of {len(matched)} pictures"
        yield {"file": "mean", **missing, **means, "outcome": tally, "message": message}

    columns = [
        Column("file", width=max(len(str(pair[0])) for pair in matched)),
        *(Column(name, 4, 6) for name in SCORES),
        Column("message"),
        *(Column(name, 2) for name in COUNTS),
        Column("outcome"),
    ]
    write_rows(rows(), options.in_order(columns, format), format)
    if len(scored) < len(matched) or any(row["refused"] for row in scored):
        raise typer.Exit(EXIT_OTHER)
