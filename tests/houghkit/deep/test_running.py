"""Threads, processes, processors and memory."""

import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.utils.data import DataLoader

from houghkit import Grid
from houghkit.deep import _cache, _team, deep_backproject, deep_hough
from tests.houghkit.deep.reference import whole_numbers


def there_and_back(x):
    grid = Grid(x.shape[2:])
    return deep_backproject(deep_hough(x, grid, normalize=True), grid)


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture
def maps():
    return whole_numbers(1, 40, 90, 64) / 7


@pytest.mark.parametrize("on_torchs_threads", [True, False])
def test_thread_count_changes_nothing(maps, threads, on_torchs_threads, monkeypatch):
    if not on_torchs_threads:
        monkeypatch.setattr(_team, "_start_team", None)
    threads(1)
    expected = there_and_back(maps)
    for n in 2, 5:
        threads(n)
        assert torch.equal(there_and_back(maps), expected)
        assert torch.get_num_threads() == n


def test_an_error_in_a_thread_reaches_the_caller(threads):
    def work(start, stop):
        if start:
            raise MemoryError

    threads(2)
    with pytest.raises(MemoryError):
        _team.share(work, 2, 1)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning", "ignore:This DataLoader will")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="cannot fork")
def test_forked_workers_and_then_threads(maps, threads):
    threads(2)
    expected = there_and_back(maps)  # torch's threads are running when the workers start
    loader = DataLoader(
        [maps] * 2,
        batch_size=None,
        collate_fn=there_and_back,
        num_workers=2,
        multiprocessing_context="fork",
        timeout=120,
    )
    with ThreadPoolExecutor(4) as pool:
        results = [*loader, *pool.map(there_and_back, [maps] * 4)]
    assert [torch.equal(result, expected) for result in results] == [True] * 6


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="cannot fork")
def test_a_forked_child_that_keeps_its_thread_count(maps, threads):
    threads(2)
    expected = there_and_back(maps).numpy()
    child = torch.multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(int((there_and_back(maps).numpy() != expected).any())), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_the_narrowest_vectors_give_the_same_bits(maps, tmp_path):
    code = """
import sys, torch
from houghkit import Grid
from houghkit.deep import deep_backproject, deep_hough
x, grid = torch.load(sys.argv[1]), Grid((90, 64))
torch.save([deep_hough(x, grid), deep_backproject(deep_hough(x, grid), grid)], sys.argv[1])
"""
    torch.save(maps, tmp_path / "x.pt")
    assert python(code, tmp_path / "x.pt", NUMBA_CPU_NAME="generic").returncode == 0
    votes, back = torch.load(tmp_path / "x.pt")
    assert torch.equal(votes, deep_hough(maps))
    assert torch.equal(back, deep_backproject(votes, Grid((90, 64))))


def test_a_stream_of_shapes_does_not_grow_memory(monkeypatch):
    there_and_back(torch.ones(1, 1, 9, 9))
    monkeypatch.setattr(_cache, "MAX_BYTES", 2 << 20)
    tracemalloc.start()
    for side in range(40, 70):  # some 40 MB of tables
        there_and_back(torch.ones(1, 1, side, 60))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 3 << 20


def test_the_latest_grid_may_keep_more_but_not_without_limit(monkeypatch):
    monkeypatch.setattr(_cache, "MAX_BYTES", 1500)
    monkeypatch.setattr(_cache, "MAX_GRID_BYTES", 3500)
    table = _cache.kept(lambda grid, slab: (torch.empty(250),))  # 1000 bytes
    large, other = Grid((1, 1)), Grid((1, 2))
    slabs = [table(large, slab) for slab in range(4)]
    assert [table(large, slab) is slabs[slab] for slab in (1, 2, 3, 0)] == [True] * 3 + [False]
    table(other, 0)
    assert table(large, 3) is not slabs[3]


@pytest.mark.parametrize(("side", "limit"), [(256, 80e6), (512, 200e6)])
def test_large_maps_need_little_memory(side, limit):
    there_and_back(torch.ones(1, 1, 9, 9))
    tracemalloc.start()
    there_and_back(torch.ones(1, 1, side, side))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < limit


def test_without_torch_the_import_says_what_to_install():
    result = python("import sys; sys.modules['torch'] = None; import houghkit.deep")
    assert 'pip install ".[deep]"' in result.stderr.splitlines()[-1]
