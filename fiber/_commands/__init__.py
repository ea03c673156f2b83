"""The `fiber` program. Each command parses, calls the library and prints."""

from houghkit._cli.app import make_app, run

from .board import board
from .calibrate import calibrate
from .evaluate import evaluate
from .inspect import inspect
from .map import map
from .synth import synth
from .texture import texture
from .train import train
from .volume import volume

COMMANDS = (inspect, map, board, calibrate, texture, volume, synth, train, evaluate)

app = make_app("fiber", "Tell which way the fibres run, and check plies against a plan.", *COMMANDS)


def main() -> None:
    """Run the program."""
    run(app)
