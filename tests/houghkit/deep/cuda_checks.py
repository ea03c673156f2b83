"""Checks of the CUDA kernels that need no GPU. test_cuda.py runs each in a process of its own."""

import re
import sys
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import torch
from numba import cuda, float32, float64, int64

from examples.benchmarks import _atomic_scatter
from houghkit import Grid
from houghkit.deep import _cuda, _cuda_kernels
from tests.houghkit.deep import reference
from tests.houghkit.deep.reference import FORMATS, assert_near, plane, whole_numbers


def lend_cpu_tensors():
    """Stand in for the calls that the simulator lacks."""
    cuda.as_cuda_array = lambda tensor, sync: tensor.numpy()
    cuda.external_stream = lambda pointer: 0
    current = []

    @contextmanager
    def torchs_device(device):
        current.append(device.index)
        yield
        current.pop()

    @contextmanager
    def numbas_context(index):
        assert current == [index], "numba's context would outlive torch's, or leave none"
        yield

    torch.cuda.device = torchs_device
    cuda.gpus = mock.MagicMock(__getitem__=lambda _, index: numbas_context(index))
    torch.cuda.current_stream = lambda device: SimpleNamespace(cuda_stream=0)
    torch.Tensor.record_stream = lambda tensor, stream: None
    _cuda.MIN_BLOCKS = 8


def compare(grid, batch, normalize=False, layout=FORMATS[0], dtype=torch.float32):
    for adjoint, slow, size in [
        (False, reference.hough, grid.shape),
        (True, reference.backproject, plane(grid)),
    ]:
        x = whole_numbers(*batch, *size, layout=layout, dtype=dtype)
        result = _cuda.transform(x, grid, adjoint, normalize, layout == torch.channels_last)
        assert result.dtype == dtype
        assert result.is_contiguous(memory_format=layout)
        assert_near(result, slow(x, grid, normalize), 8 * torch.finfo(dtype).eps * normalize)


def simulate():
    lend_cpu_tensors()
    _cuda.VOTE_BLOCK, _cuda.SPREAD_BLOCK = (2, 3), (3, 1)  # awkward: they divide few sizes
    small = Grid((4, 5), n_angles=3, rho_step=2**0.5)
    compare(small, (2, 67), True, torch.channels_last)  # more lanes than a warp takes
    compare(small, (3, 2), True, dtype=torch.float64)  # fewer, so that a warp has several rows
    compare(small, (3, 11))  # two lanes a thread

    x = whole_numbers(2, 20, 4, 5)
    x[1, 7, 2, 2] = torch.nan
    spoilt = _cuda.transform(x, small, False, False, False).isnan().flatten(2).any(2)
    assert spoilt.nonzero().tolist() == [[1, 7]]

    _atomic_scatter.THREADS = 7  # the benchmark's peer
    x, y = whole_numbers(1, 2, 4, 5), whole_numbers(1, 2, *plane(small))
    lanes = [tensor.view(2, -1).T.contiguous() for tensor in (x, y)]
    votes, back = _atomic_scatter.forward_and_backward(*lanes, torch.tensor(small._rule), small)
    assert_near(votes.T.reshape(y.shape), reference.hough(x, small), 0)
    assert_near(back.T.reshape(x.shape), reference.backproject(y, small), 0)

    _cuda.WARP = 1  # one lane needs one thread of a warp, which leaves time for many grids
    for shape in (1, 1), (1, 9), (8, 1), (6, 6), (7, 10):
        for step in 0.4, 1, 2**0.5, 3.3, 500:
            compare(Grid(shape, n_angles=8, rho_step=step), (1, 1))
    compare(Grid((37, 35), n_angles=5, n_rho=12), (1, 1))  # more rows than are summed in one part
    compare(Grid((5, 4), n_angles=37), (1, 1))  # and more angles


def compile_to_ptx(folder):
    # numba asks the current device which architecture a device function is compiled for.
    device = SimpleNamespace(compute_capability=(9, 0))
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device):
        for real, adjoint, lanes in product([float32, float64], [False, True], [1, 2, 4]):
            common = real[::1], real[::1], int64, int64, int64[:, ::1]
            signature = (*common, int64, int64, int64) if adjoint else (*common, real[::1], int64)
            kernel = _cuda_kernels.kernel(adjoint, lanes, real.bitwidth // 8)
            ptx, _ = cuda.compile_ptx(kernel.py_func, signature, cc=(9, 0))
            assert (".f64" in ptx) == (real == float64)
            assert not re.search(r"\b(atom|red)\.", ptx), "atomics"
            assert ".local" not in ptx, "the sums have left the registers"
            cap = kernel.targetoptions["max_registers"]
            Path(folder, f"{kernel.py_func.__name__}_{real}_{lanes}.{cap}.ptx").write_text(ptx)
        for peer in _atomic_scatter.scatter, _atomic_scatter.gather:
            signature = float32[:, ::1], float32[:, ::1], int64[:, ::1], int64, int64
            assert ".f64" not in cuda.compile_ptx(peer.py_func, signature, cc=(9, 0))[0]


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
