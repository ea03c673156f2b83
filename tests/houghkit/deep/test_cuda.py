"""The CUDA kernels without a GPU: simulated, and compiled for one."""

import math
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


def check(*arguments, simulated):
    result = subprocess.run(
        [sys.executable, "-m", "tests.houghkit.deep.cuda_checks", *map(str, arguments)],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(simulated)), "NUMBA_BOUNDSCHECK": "0"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def test_the_simulated_kernels_match_the_reference():
    check("simulate", simulated=True)


def test_the_kernels_compile_without_float64_atomics_or_spills(tmp_path):
    from numba.cuda.cudadrv import nvvm

    if not nvvm.is_available():
        pytest.skip("no CUDA toolkit")
    check("compile_to_ptx", tmp_path, simulated=False)
    listings = sorted(tmp_path.glob("*.ptx"))
    assert len(listings) == 12
    # numba-cuda brings its own compiler, whose PTX the system's assembler may be too old for.
    if shutil.which("ptxas") and not find_spec("numba_cuda"):
        for listing in listings:
            cap = f"--maxrregcount={listing.suffixes[0][1:]}"
            command = ["ptxas", "-v", "-arch=sm_90", cap, listing, "-o", tmp_path / "cubin"]
            report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
            assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, listing.name


def test_rows_of_threads_are_as_wide_as_the_lanes_and_blocks_stay_full():
    from houghkit.deep._cuda import VOTE_BLOCK, _geometry

    for n_lanes in range(1, 300):
        thread_lanes, _, threads = _geometry(n_lanes, VOTE_BLOCK, (180, 101))
        assert thread_lanes * threads[0] < 2 * n_lanes and math.prod(threads) == 384
