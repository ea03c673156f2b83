"""`fiber train`."""

from pathlib import Path
from typing import Annotated

import typer

from houghkit._cli.app import say, usage_errors
from houghkit._support.outputs import Outputs

from ..networks._config import NAMES, WIDTHS
from ..networks._recipe import SCENES, Recipe
from ._options import Device


def train(
    out: Annotated[Path, typer.Argument(help="File for the best weights, NAME.safetensors.")],
    model: Annotated[
        str | None, typer.Option(help=f"{', '.join(NAMES)}.  [default: attnorm_dhn]")
    ] = None,
    preset: Annotated[
        str, typer.Option(help=f"{' or '.join(WIDTHS)}, which wants a GPU.")
    ] = Recipe.preset,
    start: Annotated[
        str | None, typer.Option(help="Go on from a shipped network, by name, or a weights file.")
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Pictures with a labels.csv.")
    ] = None,
    scenes: Annotated[
        str, typer.Option(help=f"What to generate: {', '.join(SCENES)}.")
    ] = Recipe.scenes,
    steps: Annotated[
        int | None, typer.Option(help="Batches.  [default: 2000; paper: 500 or 1000]")
    ] = None,
    batch: Annotated[
        int | None, typer.Option(help="Pictures in a batch.  [default: 8; paper: 64]")
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(help="Learning rate.  [default: 0.01; with --start 0.003; paper: 0.001]"),
    ] = None,
    seed: Annotated[
        int, typer.Option(help="Seed of the first weights and the data.")
    ] = Recipe.seed,
    width: Annotated[
        int | None, typer.Option(help="Channels of the first layer.  [default: 16; paper: 64]")
    ] = None,
    rho_step: Annotated[
        float | None, typer.Option(help="Δρ of the Hough layer.  [default: √2]")
    ] = None,
    validation: Annotated[
        int, typer.Option(help="Most pictures to validate on.")
    ] = Recipe.validation,
    replay: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Generated scenes among --data.  [default: 0.5 with --start]"
        ),
    ] = None,
    device: Device = None,
    workers: Annotated[int, typer.Option(min=0, help="Processes that prepare batches.")] = 0,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace OUT, its curves, and another run's checkpoint."),
    ] = False,
) -> None:
    """Train a deep Hough network or the U-Net.

    An interrupted run resumes when its command is given again. Under torchrun the processes
    share each batch.

    \b
    Example:
      fiber train ours.safetensors --start attnorm_dhn --data photos --steps 300
    """
    from .. import networks

    with usage_errors():
        recipe = Recipe(
            model=model,
            preset=preset,
            start=start,
            data=data,
            scenes=scenes,
            steps=steps,
            batch=batch,
            rate=rate,
            seed=seed,
            width=width,
            rho_step=rho_step,
            validation=validation,
            replay=replay,
        )
        # The weights and the checkpoint are kept more strictly still, by `train` itself.
        curves = out.with_suffix(".curves.png")
        outputs = Outputs([(curves, [])], overwrite=overwrite)
    with outputs.writing(curves):
        networks.train(
            recipe, out, device=device, workers=workers, overwrite=overwrite, report=_report
        )


def _report(row: dict[str, float]) -> None:
    scores = (f"{name.replace('_', ' ')} {row[name]:.4f}" for name in row if name != "step")
    say(f"step {row['step']}: {', '.join(scores)}")
