"""What the paper's experiments share: their options, training once, and scoring."""

import argparse
import tempfile
from pathlib import Path

import fiber
from fiber import networks, scenes

PAPER_KINDS = ("normal", "longline", "background")
PAPER_TEST_COUNT = 5400


def options(description, *, steps=None, count=180):
    """Parse the command line. The recipe's settings come back as ``args.recipe``."""
    parser = argparse.ArgumentParser(description=description)
    if steps:
        parser.add_argument("--steps", type=int, default=steps, help="batches of 8 a network")
    parser.add_argument("--count", type=int, default=count, help="test scenes in each set")
    parser.add_argument("--seed", type=int, default=0, help="of the test scenes")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--full", action="store_true", help="the paper's size, for a GPU")
    size.add_argument("--quick", action="store_true", help="only show that the script runs")
    args = parser.parse_args()
    args.recipe = {"steps": args.steps} if steps else {}
    if args.full:
        args.recipe, args.count = {"preset": "paper"}, PAPER_TEST_COUNT
    if args.quick:
        args.recipe, args.count = {"steps": 1, "batch": 2, "width": 2, "validation": 1}, 2
    return args


def trained(name, **settings):
    """Return the file NAME.safetensors, after training it unless the same recipe already has."""
    recipe, file = networks.Recipe(**settings).completed(), Path(f"{name}.safetensors")
    is_finished = file.exists() and not Path(f"{file}.checkpoint").exists()
    if not is_finished or fiber.load_network(weights=file).commands != [recipe.command(file.name)]:
        networks.train(recipe, file)
    return file


def scores(kind, args, methods=(), weights=()):
    """Score methods and weights on new scenes at whole degrees, as the paper does."""
    with tempfile.TemporaryDirectory() as folder:
        scenes.write_dataset(folder, kind, count=args.count, seed=args.seed, whole_degrees=True)
        return fiber.evaluate(folder, methods, weights=weights)


def print_row(*cells, heading=False):
    """Print a row of a Markdown table."""
    print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells), "|")
    if heading:
        print("|---" * len(cells) + "|")
