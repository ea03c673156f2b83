"""Do an inspection and a scan run unchanged on a cluster?

`fiber.inspect` and `fiber.measure_volume` take any `concurrent.futures` executor. Here that is a
local Dask cluster; for a real one, give `Client` its scheduler's address. The workers need houghkit
and the same paths.
"""

import argparse
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from PIL import Image

import fiber

LAYUP = "[0/±45/90]s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="workers are threads, not processes")
    processes = not parser.parse_args().quick
    if find_spec("distributed") is None:
        print("This example needs Dask: pip install distributed")
        return
    from distributed import Client, LocalCluster

    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, processes=processes, **local) as cluster,
        Client(cluster) as client,
    ):
        for number, angle in enumerate(fiber.parse_layup(LAYUP), 1):
            picture, _ = fiber.make_scene("longline", angle, size=320, seed=number)
            Image.fromarray(picture).save(Path(folder, f"ply{number}.png"))
        for row in fiber.inspect(folder, layup=LAYUP, executor=client.get_executor()):
            print(f"ply {row.ply}: planned {row.target:g}°, {row.status} {row.message}")
        z, y, x = np.indices((48, 48, 48))
        tifffile.imwrite(scan := Path(folder, "scan.tif"), np.cos(z) + np.cos(y - x / 2))
        summary = fiber.measure_volume(scan, block=24, executor=client.get_executor())
        print("the scan's main axis (z, y, x):", summary.axis.round(3))


if __name__ == "__main__":
    main()
