"""The `potato` program. Each command parses, calls the library and prints."""

from houghkit._cli.app import make_app, run

from .evaluate import evaluate
from .segment import segment
from .train import train

app = make_app("potato", "Find, count and measure potatoes in pictures.", segment, train, evaluate)


def main() -> None:
    """Run the program."""
    run(app)
