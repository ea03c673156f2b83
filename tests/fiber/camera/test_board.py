from dataclasses import replace

import cv2
import numpy as np
import pytest

import fiber
import houghkit
from fiber._camera.board import find_corners
from fiber.scenes import Rig
from tests.fiber.cameras import save

PHONE = Rig(aim=(300, 90), distance=720, tilt=20, azimuth=40, roll=10, k1=0)
TURNED = replace(PHONE, aim=(320, 70), distance=700, tilt=15, azimuth=200, roll=170)
PLIES = [(0, (310, -130, 640, 300)), (45, (340, -60, 600, 240))]


def test_the_sheet_holds_opencvs_board_at_its_size(tmp_path):
    fiber.write_board(tmp_path / "board.png")
    sheet = houghkit.read_image(tmp_path / "board.png")
    assert sheet.shape[1] / sheet.shape[0] == pytest.approx(297 / 210, abs=1e-3)
    small = cv2.resize(sheet, (1188, 840), interpolation=cv2.INTER_AREA)  # four pixels a millimetre
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_100)
    detector = cv2.aruco.CharucoDetector(cv2.aruco.CharucoBoard((9, 6), 30, 22.5, markers))
    assert len(detector.detectBoard(small)[0]) == 40
    pixels, places = find_corners(small)
    assert (pixels + 0.5) / 4 == pytest.approx(places * [30, -30] + [13.5, 195], abs=0.1)
    fiber.write_board(tmp_path / "board.pdf")
    assert b"/MediaBox [ 0 0 841.88" in (tmp_path / "board.pdf").read_bytes()
    with pytest.raises(ValueError, match=r"\.pdf"):
        fiber.write_board(tmp_path / "board.doc")


@pytest.mark.parametrize("has_camera", [False, True])
def test_a_phone_works_however_it_is_turned_and_tagged(camera, tmp_path, has_camera):
    files = []
    for roll, tag in (10, 1), (100, 6), (215, 3):
        pose = replace(PHONE, roll=roll, distance=800, k1=-0.2 * has_camera)
        files.append(save(tmp_path / f"{tag}.jpg", pose.photograph([(30, None)], True), tag))
    rows = list(fiber.inspect(files, target=30, board=True, camera=camera if has_camera else None))
    assert [row.status for row in rows] == ["pass"] * 3
    assert [row.deviation for row in rows] == pytest.approx([0] * 3, abs=0.15)
    assert min(row.coverage for row in rows) > 0.9  # The board is no part of the area.


def test_a_picture_without_a_board_does_not_pass(tmp_path):
    file = save(tmp_path / "ply.jpg", PHONE.photograph([(0, None)]))
    (row,) = fiber.inspect(file, target=0, board=True)
    assert (row.status, row.reason) == ("error", "no_board")
    with pytest.raises(ValueError, match=r"ply\.jpg: no board"):
        fiber.inspect(file, target=0, board=True, before=file)
    with pytest.raises(ValueError, match="leave out --frame"):
        fiber.inspect(file, board=True, frame=range(8), frame_size=(1, 1))


def test_the_boards_own_error_counts_in_the_verdict(monkeypatch):
    picture = PHONE.photograph(PLIES[1:], True)
    (sharp,) = fiber.inspect_image(picture, target=45, tolerance=1, board=True)
    monkeypatch.setattr("fiber._camera.table.LEAST_JITTER", 3)
    (rough,) = fiber.inspect_image(picture, target=45, tolerance=1, board=True)
    assert (sharp.status, rough.status, rough.reason) == ("pass", "uncertain", "at_limit")
    assert rough.angle == sharp.angle and rough.uncertainty > 10 * sharp.uncertainty


def test_a_bent_board_is_refused():
    y, x = np.indices(PHONE.shape, np.float32)
    bent = cv2.remap(PHONE.photograph(PLIES, True), x, y + 4 * np.sin(x / 40), cv2.INTER_LINEAR)
    with pytest.raises(ValueError, match="does not lie flat"):
        fiber.inspect_image(bent, board=True)


@pytest.mark.parametrize("below", [PLIES[:1], [(0, None)]], ids=["piece", "whole table"])
def test_hand_held_pictures_are_compared_on_the_table(below):
    previous = PHONE.photograph(below, True, seed=1)
    skipped, laid = (TURNED.photograph(own, True) for own in (below, [*below, PLIES[1]]))
    (row,) = fiber.inspect_image(skipped, target=0, previous=previous, board=True)
    assert (row.status, row.reason) == ("uncertain", "no_new_ply")
    (row,) = fiber.inspect_image(laid, target=45, previous=previous, board=True)
    assert row.status == "pass" and "the part that is new" in row.message


@pytest.mark.parametrize("roll", [40, 130, 250])
def test_the_ply_below_is_not_new_beside_the_board_or_the_border(roll):
    previous = replace(PHONE, distance=800).photograph(PLIES[:1], True, seed=1)
    laid = replace(PHONE, distance=800, roll=roll, azimuth=roll).photograph(PLIES, True)
    (row,) = fiber.inspect_image(laid, target=45, previous=previous, board=True)
    assert row.status == "pass"
