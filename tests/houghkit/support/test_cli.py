import csv
import io
import json
import math
import time

import numpy as np
import pytest

from houghkit._support.batch import map_in_order
from houghkit._support.inputs import list_pictures
from houghkit._support.rows import Column, write_rows

COLUMNS = [Column("file", width=6), Column("angle", 2)]


def written(rows, format):
    text = io.StringIO()
    write_rows([{"file": file, "angle": angle} for file, angle in rows], COLUMNS, format, text)
    return text.getvalue()


def test_folders_give_their_pictures_in_natural_order(tmp_path):
    wanted = ["ply1.PNG", "Ply2.jpg", "ply10.tif", "sub/a.png"]
    for name in [*wanted, "._ply1.PNG", "ply1.xmp", "Thumbs.db", ".cache/b.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = list_pictures([tmp_path / "missing.png", tmp_path])
    assert found == [tmp_path / name for name in ["missing.png", *wanted]]


def test_linked_folders_are_searched_once(tmp_path):
    for folder in "plies", "elsewhere":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.png").touch()
    (tmp_path / "plies/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "plies")
    (tmp_path / "plies/loop").symlink_to(tmp_path / "plies/loop")
    found = list_pictures(tmp_path / "plies")
    assert found == [tmp_path / "plies/a.png", tmp_path / "plies/linked/a.png"]


def test_a_folder_without_pictures_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="holds no pictures"):
        list_pictures(str(tmp_path))


def test_a_batch_keeps_its_order_and_reads_only_a_little_ahead():
    def job(item):
        time.sleep(0.002 * (item % 3))
        return item

    items = iter(range(10**6))
    results = map_in_order(job, items)
    assert [next(results) for _ in range(20)] == list(range(20))
    results.close()
    assert next(items) < 5000


def test_a_missing_number_is_empty_or_null():
    rows = [("a", math.nan), ("b", np.float32(-1.5))]
    assert written(rows, "csv") == "file,angle\na,\nb,-1.5\n"
    assert [json.loads(line)["angle"] for line in written(rows, "jsonl").splitlines()] == [
        None,
        -1.5,
    ]
    assert written(rows, "table") == "file    angle\na\nb       -1.50\n"


def test_names_stay_text():
    names = ["=1+1", "@a", "-b", 'c,"d"\ne', "\x1b[2J"]
    rows = [(name, 1.0) for name in names]
    cells = [row[0] for row in csv.reader(io.StringIO(written(rows, "csv")))]
    assert cells[1:] == ["'=1+1", "'@a", "'-b", *names[3:]]
    assert [json.loads(line)["file"] for line in written(rows, "jsonl").splitlines()] == names
    assert "\x1b" not in written(rows, "table") and written(rows, "table").count("\n") == 6


def test_an_angle_is_never_written_as_180():
    for format, angle, text in ("table", 179.996, "0.00"), ("csv", 180 - 1e-12, "0.0"):
        file = io.StringIO()
        write_rows([{"a": angle}, {"a": 179.99}], [Column("a", 2, axial=True)], format, file)
        assert file.getvalue().split() == ["a", text, "179.99"]
