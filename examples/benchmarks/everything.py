"""Is any interface slower than its equivalent? Times each on a small and a large awkward input.

The inputs are of odd sizes and layouts that nothing was tuned to, and the large ones hold ten times
the pixels. An equivalent is a peer, or the plainest NumPy, SciPy or OpenCV code for the job; it
often does less. The other benchmarks in this folder look at each part more closely.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import _interfaces
from _timing import best_times, print_table

SMALL, LARGE = (301, 443), (953, 1399)
# A small process in between, since a child's peak memory starts from its parent's.
TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
"""


def peak_megabytes(call):
    """NumPy's and Python's allocations; torch's and OpenCV's own scratch are not seen."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def function_rows(group, shapes, budget):
    """Yield a row for each interface of a group, with the cells of one size after another."""
    sizes = [group(_interfaces.Inputs(shape, Path(f"{shape[0]}"))) for shape in shapes]
    for cases in zip(*sizes, strict=True):
        row = [cases[0][0], cases[0][2]]
        for _, ours, _, equivalent in cases:
            calls = {"ours": ours} | ({"equivalent": equivalent} if equivalent else {})
            times = best_times(calls, budget)
            ratio = f"{times['equivalent'] / times['ours']:.1f}×" if equivalent else ""
            row += [f"{1e3 * times['ours']:.3g}", ratio, f"{peak_megabytes(ours):.1f}"]
        yield row


def run_command(line):
    """Return a command's seconds and peak resident megabytes."""
    program, *arguments = line.split()
    command = [sys.executable, "-c", TIMER, Path(sys.executable).with_name(program), *arguments]
    return map(float, subprocess.check_output(command).split())


def command_rows(shapes):
    for shape in shapes:
        _interfaces.Inputs(shape, Path(f"{shape[0]}")).write_folders()
    for line in _interfaces.COMMANDS:
        row = [f"`{line.split(' {')[0]}`"]
        for height, width in shapes:
            seconds, megabytes = run_command(line.format(folder=height, size=f"{width}x{height}"))
            row += [f"{seconds:.2f}", f"{megabytes:.0f}"]
        yield row


def main():
    groups = {group.__name__: group for group in _interfaces.GROUPS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*groups, "commands"])
    parser.add_argument("--quick", action="store_true", help="the core, small, timed once")
    args = parser.parse_args()
    shapes = [SMALL] if args.quick else [SMALL, LARGE]
    names = ["Small", "Large"][: len(shapes)]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in args.only or (["core"] if args.quick else [*groups, "commands"]):
            if name == "commands":
                cells = [cell for size in names for cell in (f"{size}, s", "MB")]
                print_table(["Command", *cells], command_rows(shapes))
            else:
                cells = [cell for size in names for cell in (f"{size}, ms", "Ratio", "MB")]
                rows = function_rows(groups[name], shapes, 0 if args.quick else 0.2)
                print_table(["Interface and input", "Equivalent", *cells], rows)
            print()


if __name__ == "__main__":
    main()
