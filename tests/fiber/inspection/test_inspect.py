import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from fiber import inspect
from houghkit._support.files import write_image
from tests.fiber.plies import laminate, ply, save

LAYUP = "[0/±45/90]"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return laminate(tmp_path_factory.mktemp("plies"), [0, 45, 45, 90])


def test_a_bad_file_gets_an_error_row_and_the_batch_goes_on(files, tmp_path):
    (tmp_path / "empty.png").touch()
    (tmp_path / "cut.png").write_bytes(files[0].read_bytes()[:200])
    bad = [tmp_path / name for name in ("empty.png", "cut.png", "absent.png")]
    rows = list(inspect([*bad, save(tmp_path / "blank.png", np.zeros((50, 50))), files[1]]))
    assert [row.status for row in rows] == ["error"] * 3 + ["no_fibers", "ok"]
    assert [row.ply for row in rows] == [1, 2, 3, 4, 5]
    assert all(file.name in row.message for file, row in zip(bad, rows[:3], strict=True))


def test_a_mask_file_is_read_anew_when_it_changes(tmp_path):
    picture = save(tmp_path / "two.png", np.hstack([ply(30), ply(100)]))
    left = np.tile(np.arange(256) < 128, (128, 1))
    for mask, angle in (left, 30), (~left, 100):
        write_image(tmp_path / "mask.png", mask)
        (row,) = inspect(tmp_path, mask=tmp_path / "mask.png")
        assert (row.file, round(row.angle)) == (str(picture), angle)
    with pytest.raises(OSError, match=r"absent\.png"):
        inspect(picture, mask=tmp_path / "absent.png")


def test_a_network_measures_in_batches_and_keeps_each_error_to_its_file(files, tmp_path):
    pytest.importorskip("torch")
    write_image(tmp_path / "nan.tif", np.full((64, 64), np.nan, np.float32))
    for bad in "absent.png", "nan.tif":
        rows = list(inspect([*files[:2], tmp_path / bad, files[3]], method="dhn", target=45))
        assert [row.status for row in rows] == ["fail", "pass", "error", "fail"]
        assert rows[3].angle == pytest.approx(90, abs=1)
    with pytest.raises(ValueError, match="gives no angle"):
        inspect(files, method="unet")


def test_only_a_bounded_number_of_pictures_is_under_way(files):
    class Counting(ThreadPoolExecutor):
        submitted = 0

        def submit(self, *args):
            self.submitted += 1
            return super().submit(*args)

    with Counting(1) as executor, closing(inspect(files * 2500, executor=executor)) as rows:
        assert next(rows).ply == 1
    assert executor.submitted < 300


def test_processes_give_the_same_rows(files):
    expected = list(inspect(files, layup=LAYUP))
    assert [row.status for row in expected] == ["pass", "pass", "fail", "pass"]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        rows = list(inspect(files, layup=LAYUP, executor=executor))
    # A kernel that was just compiled and its cached copy round differently, by some 1e-5 degrees.
    for row, own in zip(rows, expected, strict=True):
        for name, value in dict(own).items():
            assert row[name] == (
                pytest.approx(value, abs=1e-3) if isinstance(value, float) else value
            ), name


def test_a_dask_cluster_gives_the_same_rows(files):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(
            n_workers=2, dashboard_address="127.0.0.1:0", **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        rows = list(inspect(files, layup=LAYUP, executor=client.get_executor()))
    assert rows == list(inspect(files, layup=LAYUP))
