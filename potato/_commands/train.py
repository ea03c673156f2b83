"""`potato train`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from houghkit._cli.app import FormatOption, OverwriteOption, say, usage_errors
from houghkit._support.batch import map_in_order
from houghkit._support.inputs import list_pictures
from houghkit._support.outputs import Outputs
from houghkit._support.progress import track
from houghkit._support.rows import Column, Format, write_rows

from . import _options as options

if TYPE_CHECKING:
    from .._paper.model import Model

PLOT_SUFFIXES = (".png", ".pdf", ".svg")


class OptimizerName(StrEnum):
    """The choices of ``--optimizer``."""

    iwo = "iwo"
    backprop = "backprop"


Preset = Annotated[
    options.PresetName, typer.Option(case_sensitive=False, help="paper: exactly the paper's steps.")
]
Optimizer = Annotated[
    OptimizerName, typer.Option(case_sensitive=False, help="Weeds or back-propagation.")
]
Components = Annotated[
    str, typer.Option(metavar="LIST", help="auto, or up to three of R,G,B,Y,Cb,Cr,H,S,V,I.")
]
Hidden = Annotated[int, typer.Option(metavar="N", help="Hidden neurons.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Seed of the training.")]


def train(
    images: Annotated[Path | None, typer.Argument(help=options.IMAGES_HELP)] = None,
    masks: options.Masks = None,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="FILE", help="The model to write.")
    ] = Path("potato-model.json"),
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The convergence plot; usually beside the model."),
    ] = None,
    potato: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Patches of potato, instead of masks.")
    ] = None,
    other: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Patches of anything else.")
    ] = None,
    preset: Preset = options.PresetName.default,
    components: Components = "auto",
    optimizer: Optimizer = OptimizerName.iwo,
    hidden: Hidden = 5,
    iterations: Annotated[int, typer.Option(metavar="N", help="Of the training.")] = 200,
    seed: Seed = 0,
    format: FormatOption = Format.table,
    overwrite: OverwriteOption = False,
) -> None:
    """Train a model for one rig, from pictures with masks or from patches.

    \b
    Example:
      potato train photos/ masks/ --out rig.json
      potato train --potato skin/ --other belt/ --out rig.json
    """
    from .. import _files
    from .._drawing import save_convergence
    from .._paper import train as _train

    with usage_errors():
        if out.is_dir():
            raise ValueError(f"--out names the model's file, but {out} is a folder")
        plot = plot or out.with_name(f"{out.stem}_convergence.png")
        if images and not (potato or other):
            matched = _files.match_masks(images, masks)
            inputs = [path for pair in matched for path in pair]
            labelled = _files.read_labelled(images, masks)
        elif potato and other and not images:
            matched, inputs = [], list_pictures([potato, other])
            labelled = _files.read_patches(potato, other)
        else:
            raise ValueError("name either pictures and their masks, or both --potato and --other")
        outputs = Outputs([(out, inputs), (plot, inputs)], overwrite=overwrite)
        if plot.suffix.lower() not in PLOT_SUFFIXES:
            raise ValueError(f"the plot's suffix must be one of {', '.join(PLOT_SUFFIXES)}")
        model = _train.train(
            *_files.unzip(track(labelled, len(inputs) // (2 if images else 1), "reading")),
            preset=preset.value,
            components=components,
            optimizer=optimizer.value,
            hidden=hidden,
            iterations=iterations,
            seed=seed,
        )
    with outputs.writing(out):
        model.save(out)
    with outputs.writing(plot):
        save_convergence(model, plot)
    miscounted = _miscounted(model, matched) if matched else None
    names = " ".join(model.components)
    row = {"model": str(out), "components": names, "mse": model.history[-1], "plot": str(plot)}
    columns = [Column("model", width=len(str(out))), Column("components"), Column("mse", 5, 7)]
    write_rows(
        [row | {"miscounted": miscounted}],
        [*columns, Column("plot", width=len(str(plot))), Column("miscounted", 0)],
        format,
    )


def _miscounted(model: "Model", matched: list[tuple[Path, Path]]) -> int:
    """Name the training pictures whose tubers the model miscounts, and return their number."""
    from .._evaluate import assess
    from .._files import read_pair

    results = map_in_order(lambda pair: assess(*read_pair(*pair), model), matched)
    total = 0
    for (picture, _), result in zip(matched, track(results, len(matched), "checking"), strict=True):
        if result.tubers != result.true_tubers:
            total += 1
            say(
                f"warning: the model miscounts {picture}: {result.tubers} tubers and "
                f"{result.doubtful} doubtful, where its mask has {result.true_tubers}"
            )
    return total
