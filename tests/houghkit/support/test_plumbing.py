"""Threads, compilation, and files that are written whole."""

import runpy
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import houghkit
from houghkit._support import batch
from houghkit._support.files import write_image, written_whole
from houghkit._support.jit import kernel
from houghkit._support.threads import parallel


@pytest.fixture
def three_threads():
    before = houghkit.get_num_threads()
    houghkit.set_num_threads(3)
    yield
    houghkit.set_num_threads(before)


@pytest.mark.parametrize("n, grain, parts", [(0, 1, 1), (2, 1, 2), (10, 1, 3), (10, 6, 1)])
def test_ranges_cover_everything_once(three_threads, n, grain, parts):
    ranges = parallel(range, n, grain)
    assert len(ranges) == parts and [i for part in ranges for i in part] == list(range(n))


def test_parts_run_at_the_same_time_and_may_nest(three_threads):
    meeting = threading.Barrier(3, timeout=20)

    def work(start, stop):
        meeting.wait()
        return sum(parallel(lambda a, b: b - a, 9))

    assert parallel(work, 3) == [9, 9, 9]


def test_an_error_in_any_part_reaches_the_caller(three_threads):
    with pytest.raises(ZeroDivisionError):
        parallel(lambda start, stop: 1 / (start - 2), 3)


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", 10**6])
def test_a_wrong_thread_count_is_refused(count):
    with pytest.raises(ValueError, match="thread count"):
        houghkit.set_num_threads(count)


def test_kernels_run_where_no_cache_can_be_written():
    # Permissions do not stop root, so every place that numba tries is made to fail instead.
    code = """
import numba.core.caching as caching, numpy as np
def read_only(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = read_only
import houghkit
print(houghkit.hough(np.ones((8, 8))).sum())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert float(done.stdout) == 64 * 180, done.stderr


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path, error):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(type(error)), written_whole(tmp_path / "a.txt") as draft:
        draft.write_text("half")
        raise error
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


def test_pictures_are_written_in_rgb_and_errors_name_the_file(tmp_path):
    picture = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    write_image(tmp_path / "new" / "a.png", picture)
    np.testing.assert_array_equal(houghkit.read_image(tmp_path / "new" / "a.png"), picture)
    with pytest.raises(OSError, match=r"cannot write .*b\.png"):
        write_image(tmp_path / "new" / "a.png" / "b.png", picture)
    with pytest.raises(ValueError, match=r"a\.xyz"):
        write_image(tmp_path / "a.xyz", picture)


@pytest.mark.parametrize("spoil", ["*.nbi", "*.nbc", "full disk"])
def test_a_broken_cache_costs_only_a_compilation(tmp_path, monkeypatch, spoil):
    (tmp_path / "own.py").write_text("def double(x): return 2 * x")
    double = runpy.run_path(str(tmp_path / "own.py"), run_name=__name__)["double"]
    first = kernel(double)
    assert first(2) == 4
    cache = Path(first.stats.cache_path)
    for file in list(cache.glob("*.nb*" if spoil == "full disk" else spoil)):
        file.write_bytes(b"")
    if spoil == "full disk":
        monkeypatch.setattr("os.replace", Mock(side_effect=OSError(28, "No space left on device")))
    assert kernel(double)(3) == 6
    assert all(file.stat().st_size for file in cache.glob("*.nb*")) == (spoil != "full disk")


def test_a_batch_holds_few_huge_pictures_at_once(three_threads, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "MAX_PIXELS_AT_ONCE", 250)
    for name, side in ("small.png", 2), ("large.png", 10), ("over.png", 20):
        write_image(tmp_path / name, np.zeros((side, side), np.uint8))
    held, totals = [], []

    def job(name):
        houghkit.read_image(tmp_path / "small.png")
        size = houghkit.read_image(tmp_path / name).size
        held.append(size)
        time.sleep(0.005)
        totals.append(sum(held))
        held.remove(size)
        return size

    assert (
        list(batch.map_in_order(job, ["large.png"] * 30 + ["over.png"] * 2))
        == [100] * 30 + [400] * 2
    )
    assert set(totals) <= {100, 200, 400} and totals.count(400) == 2
