"""The CUDA kernels without a GPU: simulated, and compiled for one."""

import os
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


def test_the_kernels_compile_without_float64_or_atomics(tmp_path):
    from numba.cuda.cudadrv import nvvm

    if not nvvm.is_available():
        pytest.skip("no CUDA toolkit")
    check("compile_to_ptx", tmp_path, simulated=False)
    listings = sorted(tmp_path.glob("*.ptx"))
    assert len(listings) == 4
    # numba-cuda brings its own compiler, whose PTX the system's assembler may be too old for.
    if shutil.which("ptxas") and not find_spec("numba_cuda"):
        for listing in listings:
            command = ["ptxas", "-arch=sm_90", listing, "-o", listing.with_suffix(".cubin")]
            subprocess.run(command, check=True)
