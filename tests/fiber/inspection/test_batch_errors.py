import csv
import io

import cv2

import fiber
import fiber._inspection.batch
from houghkit._support.rows import Column, write_rows
from tests.fiber.plies import laminate


def test_a_picture_too_large_for_the_memory_costs_only_its_own_row(tmp_path, monkeypatch):
    files = laminate(tmp_path, [0, 0, 0])
    read = fiber._inspection.batch.read_picture

    def starving(path):
        return cv2.resize(read(path).pixels, (2**25, 2**25)) if path == files[1] else read(path)

    monkeypatch.setattr(fiber._inspection.batch, "read_picture", starving)
    rows = list(fiber.inspect(files, target=0))
    assert [row.status for row in rows] == ["pass", "error", "pass"]
    assert rows[1].message == "not enough memory"


def test_a_failure_reads_the_same_in_csv(tmp_path):
    rows = list(fiber.inspect(laminate(tmp_path, [20, -20]), target=0))
    text = io.StringIO()
    write_rows(rows, [Column("message")], "csv", text)
    cells = [row["message"] for row in csv.DictReader(io.StringIO(text.getvalue()))]
    assert cells == [row.message for row in rows]
    assert all(cell.endswith("where 0° is planned") for cell in cells)
