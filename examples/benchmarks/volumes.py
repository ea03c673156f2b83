"""Time `volume_field` beside other structure tensors, each taken as far as the direction."""

import argparse
import os
import subprocess
import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from _drawn_fibres import degrees_between, rods, short_fibres
from _timing import best_times, print_table

import houghkit
from baselines import volume_field

SIGMA = 4.0
WINDOWS = [4, 2, 1.5]


def with_structure_tensor(volume):
    from structure_tensor import eig_special_3d, structure_tensor_3d

    return np.moveaxis(eig_special_3d(structure_tensor_3d(volume, 1.0, SIGMA))[1][::-1], 0, -1)


def with_two_processes(volume):
    from structure_tensor.multiprocessing import parallel_structure_tensor_analysis

    return parallel_structure_tensor_analysis(volume, 1.0, SIGMA, devices=["cpu", "cpu"])


def with_orientationpy(volume):
    import orientationpy

    tensor = orientationpy.computeStructureTensor(orientationpy.computeGradient(volume), SIGMA)
    return orientationpy.computeOrientation(tensor, mode="fibre")


PEERS = {
    "structure-tensor": ("structure_tensor", with_structure_tensor),
    "its two processes": ("structure_tensor", with_two_processes),
    "orientationpy": ("orientationpy", with_orientationpy),
}


def speed(side, peers):
    """Ours is the best of a few runs. A peer is warmed on a small volume, and runs once."""
    rng = np.random.default_rng(0)
    volume = np.tile(rods(rng, (32,) * 3, (1, 2, 3), noise=0.1), (side // 32,) * 3).astype("f4")
    ours = best_times({"ours": partial(volume_field, volume, SIGMA)})["ours"]
    yield from (f"{side}³", f"{ours:.3f}")
    for peer in peers:
        peer(volume[:32, :32, :32].copy())
        start = time.perf_counter()
        peer(volume)
        seconds = time.perf_counter() - start
        yield f"{seconds:.2f} ({seconds / ours:.0f}×)"


def accuracy(spacing, noise, count, peers):
    """The worst of several directions: of the median voxel, and of the tensor's main axis."""
    rng = np.random.default_rng(0)
    near_axes = np.eye(3)[rng.integers(3, size=count)] + 0.1 * rng.normal(size=(count, 3))
    errors = []
    for direction in [*near_axes, *rng.normal(size=(count, 3))]:
        volume = rods(rng, tuple(48 // size for size in spacing), direction, spacing, noise=noise)
        field = volume_field(volume, SIGMA, spacing=spacing)
        maps = [field.direction, np.linalg.eigh(field.tensor())[1][:, -1]]
        if peers and spacing == (1, 1, 1):
            maps.append(with_structure_tensor(volume))
        errors.append([np.median(degrees_between(found, direction)) for found in maps])
    cells = [f"{error:.2f}°" for error in np.max(errors, axis=0)]
    return [" × ".join(map(str, spacing)), noise, *cells, ""][:5]


def scattered(count):
    """The tensor's largest entry, as drawn and as measured under windows of several sizes."""
    volume, share, truth = short_fibres(np.random.default_rng(0), count)
    tensors = [truth, *(volume_field(volume, sigma).tensor() for sigma in WINDOWS)]
    return [f"{share:.0%}", *(f"{tensor[2, 2]:.2f}" for tensor in tensors)]


def whole_command(side):
    """Time and peak memory of `fiber volume` on a raw scan of 16 bits, with a figure."""
    tile = 20_000 + 10_000 * rods(np.random.default_rng(0), (32,) * 3, (1, 2, 3), noise=0.1)
    with TemporaryDirectory() as folder:
        with Path(folder, "scan.raw").open("wb") as file:
            for _ in range(side // 32):
                np.tile(tile.astype(np.uint16), (1, side // 32, side // 32)).tofile(file)
        options = f"--shape {side},{side},{side} --dtype uint16 --along z --figure cuts.png"
        command = [Path(sys.executable).with_name("fiber"), "volume", "scan.raw", *options.split()]
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit("fiber volume failed")
    busy, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024  # as Linux counts
    return [f"{side}³", f"{seconds:.0f}", f"{busy:.0f}", f"{peak / 1e9:.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small volume and no peer")
    parser.add_argument("--accuracy", action="store_true", help="measure the errors instead")
    parser.add_argument(
        "--scan", type=int, metavar="SIDE", help="run the command on a file instead"
    )
    parser.add_argument("--sides", type=int, nargs="+", default=[64, 128, 256])
    parser.add_argument("--threads", type=int, default=houghkit.get_num_threads())
    options = parser.parse_args()
    os.environ["TQDM_DISABLE"] = "1"  # orientationpy's progress bar
    houghkit.set_num_threads(options.threads)
    peers = {
        n: call for n, (module, call) in PEERS.items() if not options.quick and find_spec(module)
    }
    if options.scan:
        print_table(["Scan", "Time, s", "CPU time, s", "Memory, GB"], [whole_command(options.scan)])
        return
    if options.accuracy:
        cases = [(spacing, noise) for spacing in ((1, 1, 1), (2, 1, 1)) for noise in (0, 0.1)]
        print_table(
            ["Voxel", "Noise", "Median voxel", "Main axis", "structure-tensor's median voxel"],
            (
                accuracy(*case, 1 if options.quick else 8, "structure-tensor" in peers)
                for case in cases
            ),
        )
        print()
        header = ["Fibres by volume", "Drawn", *(f"σ = {sigma}" for sigma in WINDOWS)]
        print_table(header, map(scattered, [100] if options.quick else [100, 400, 1000]))
        return
    print_table(
        ["Volume", *(f"{name}, s" for name in ["ours", *peers])],
        (list(speed(side, peers.values())) for side in ([32] if options.quick else options.sides)),
    )


if __name__ == "__main__":
    main()
