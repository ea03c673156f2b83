"""`fiber evaluate`: score methods on a labelled data set."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from houghkit._cli.app import FormatOption, say, usage_errors
from houghkit._support.progress import track
from houghkit._support.rows import Column, Format, write_rows

from ._lists import names
from ._options import Device, Encoding

_METHOD_HELP = (
    "An estimator such as fft, a network such as attnorm_dhn, 'baselines' for every estimator or "
    "'all' for the networks too; repeat it or use commas. [default: robust_hough]"
)


def evaluate(
    folder: Annotated[Path, Argument(help="Pictures with a labels.csv of file and angle.")],
    method: Annotated[list[str] | None, Option(metavar="NAME", help=_METHOD_HELP)] = None,
    weights: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A network from `fiber train`; may be repeated."),
    ] = None,
    device: Device = None,
    split: Annotated[str, Option(help="train, val, test or all, if the set has splits.")] = "test",
    encoding: Encoding = None,
    format: FormatOption = Format.table,
) -> None:
    """Score methods on labelled pictures: a row for each kind of picture and method.

    \b
    Example:
      fiber evaluate scenes --method robust_hough,fft --format csv
    """
    import baselines

    from .. import networks
    from .._evaluation import evaluate as _evaluate
    from ..scenes import read_dataset

    groups = {"baselines": baselines.METHODS, "all": (*baselines.METHODS, *networks.NAMES)}
    methods = [name for typed in names(method) for name in groups.get(typed, [typed])]
    with usage_errors():
        wanted = None if split.lower() == "all" else split
        samples = read_dataset(folder, split=wanted, encoding=encoding)
        chosen = _evaluate.load_methods(list(dict.fromkeys(methods)), weights or [], device)
    if samples[0].split and split.lower() != "all":
        say(f"scoring the {len(samples)} pictures of the split {samples[0].split}")
    scores = _evaluate.score_methods(samples, chosen, track)
    columns = [
        Column("kind", None, max(len(score.kind) for score in scores)),
        Column("method", None, max(len(score.method) for score in scores)),
        Column("n", 0, len(str(len(samples)))),
        *(Column(field.name, 3, 6) for field in fields(_evaluate.Score) if field.type is float),
    ]
    write_rows(map(asdict, scores), columns, format)
