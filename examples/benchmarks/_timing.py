"""What the benchmarks share: fair timing, and a Markdown table."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence


def best_times(calls: Mapping[str, Callable[[], object]], budget: float = 1.0) -> dict[str, float]:
    """Return each call's best time in seconds, after a first call that warms it up.

    The calls take turns in three rounds, so that a slow spell of the machine hits all alike, and
    share about `budget` seconds. With a budget of 0 each is timed once.
    """
    for call in calls.values():
        call()
    best = dict.fromkeys(calls, float("inf"))
    rounds = 3 if budget else 1
    for _ in range(rounds):
        for name, call in calls.items():
            end = time.perf_counter() + budget / rounds / len(calls)
            while True:
                start = time.perf_counter()
                call()
                stop = time.perf_counter()
                best[name] = min(best[name], stop - start)
                if stop >= end:
                    break
    return best


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
