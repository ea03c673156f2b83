import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

import fiber
import houghkit
from fiber._camera.lens import Lens
from tests.fiber.cameras import RIG, SQUARE, save
from tests.fiber.plies import across, streaks

CORNERS = [(x, y, 200, 200) for x in (0, 760) for y in (0, 520)]


def test_the_lens_is_found(camera):
    assert camera.lens.focal == pytest.approx((816, 816), abs=3)
    assert camera.lens.center == pytest.approx((489.6, 352.8), abs=2)
    assert camera.lens.distortion[0] == pytest.approx(-0.2, abs=0.005)
    assert camera.error < 0.15 and 0 < camera.angle_error < 0.1 and camera.pictures == 12


@pytest.mark.parametrize("angle", [0, 45, 112.5])
def test_angles_hold_anywhere_in_a_wide_tilted_picture(camera, angle):
    picture = RIG.photograph([(angle, None)])
    for roi in None, *CORNERS:
        (row,) = fiber.inspect_image(picture, target=angle, camera=camera, roi=roi)
        assert row.status == "pass" and abs(row.deviation) < 0.1


def test_a_patch_is_placed_and_sized_in_millimetres(camera):
    picture = RIG.photograph([(0, None), (45, (200, -20, 440, 160))])
    (row,) = fiber.inspect_image(picture, target=0, camera=camera)
    assert (row.status, row.reason) == ("uncertain", "patch")
    words = row.message.replace("=", " ").replace("(", " ").split()
    x, y, length, width = (float(words[words.index("around") + k]) for k in (2, 5, 7, 9))
    assert (x, y) == pytest.approx((320, 70), abs=10) and " mm" in row.message
    assert (length, width) == pytest.approx((240, 180), abs=20)
    # Its outline is drawn in the camera's own, distorted pixels.
    columns, rows = np.vstack(row._evidence.areas["off"]).round().astype(int).T
    x, y = (own[rows, columns] for own in RIG.places())
    assert [x.min(), y.min(), x.max(), y.max()] == pytest.approx([200, -20, 440, 160], abs=15)


def test_a_wavelength_is_in_millimetres(camera):
    x, y = RIG.places()
    wave = np.tan(np.radians(4)) * 300 / (2 * np.pi) * np.sin(2 * np.pi * x / 300)
    local = fiber.angle_map(streaks(0.7 * (across(0, x, -y) + wave)), camera=camera)
    assert local.waviness.unit == "mm"
    assert local.waviness.wavelength == pytest.approx(300, abs=6)
    on_ply = np.isfinite(local.angle)
    columns, rows = local.strokes[on_ply].mean(axis=1).round().astype(int).T
    assert local.x[on_ply] == pytest.approx(x[rows, columns], abs=2)


def test_a_reduced_view_keeps_its_angles_and_lengths(camera, monkeypatch):
    monkeypatch.setattr("fiber._camera.warp.FULL_PIXELS", 0)
    (row,) = fiber.inspect_image(RIG.photograph([(30, None)]), target=30, camera=camera)
    assert row._evidence.plane.reduction > 1.3
    assert row.status == "pass" and abs(row.deviation) < 0.1
    test_a_wavelength_is_in_millimetres(camera)


@pytest.mark.parametrize("tag", range(1, 9))
def test_a_turned_lens_moves_the_same_pixels(tag, tmp_path):
    lens = Lens((40, 30), (35.0, 37.0), (21.0, 13.0), (-0.2, 0.05, 0.01, -0.02, 0.01))
    stored = np.dstack(np.indices((30, 40))[::-1]).astype(float)
    moved = np.linalg.norm(lens.undistort(stored) - stored, axis=2)
    image = Image.fromarray(np.float32(moved))
    image.getexif()[274] = tag
    expected = np.array(ImageOps.exif_transpose(image))
    picture = houghkit.read_picture(save(tmp_path / "p.png", np.zeros((30, 40), np.uint8), tag))
    upright = np.dstack(np.indices(picture.pixels.shape)[::-1]).astype(float)
    found = np.linalg.norm(lens.turned(picture.turn).undistort(upright) - upright, axis=2)
    assert found == pytest.approx(expected, abs=1e-3)


def test_the_lens_belongs_to_the_sensor_however_pictures_are_tagged(
    camera, board_pictures, tmp_path
):
    for file, tag in zip(board_pictures, [6, 1, 3, 8] * 3, strict=True):
        save(tmp_path / "board" / file.name, houghkit.read_image(file), tag)
    turned = fiber.calibrate(tmp_path / "board", square=SQUARE)
    assert turned.lens.size == (960, 720)
    assert turned.lens.center == pytest.approx(camera.lens.center, abs=0.5)
    picture = RIG.photograph([(45, None)])
    files = [
        save(tmp_path / "same.jpg", picture, 6),
        save(tmp_path / "turned.jpg", picture, 8),
        save(tmp_path / "small.jpg", picture[::2, ::2], 6),
    ]
    same, *refused = fiber.inspect(files, target=45, camera=turned)
    assert same.status == "pass" and abs(same.deviation) < 0.1
    assert [(row.status, row.reason) for row in refused] == [("error", "wrong_camera")] * 2
    assert "rotation" in refused[0].message and "720 × 960" in refused[1].message


def test_too_few_or_too_similar_pictures_are_refused(board_pictures, tmp_path):
    blank = save(tmp_path / "blank.png", np.full((72, 96), 90, np.uint8))
    larger = cv2.copyMakeBorder(houghkit.read_image(board_pictures[0]), 0, 9, 0, 0, 0)
    slid = [replace(RIG, aim=pose.aim).photograph(board=True) for pose in RIG.around()[1::2]]
    for files, cause in [
        (board_pictures[:3], "at least 6 pictures, got 3: take a dozen"),
        (board_pictures[:2] * 3, "too similar.*they show 2"),
        ([*board_pictures[:2], *[blank] * 4], "only 2 of 6"),
        ([blank] * 6, "first picture must show the board"),
        ([*board_pictures[:5], save(tmp_path / "large.jpg", larger)], "at one size"),
        ([save(tmp_path / f"{i}.jpg", own) for i, own in enumerate(slid)], "tilt varies by only"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fiber.calibrate(files, square=SQUARE)


def test_a_camera_file_opens_whole_however_an_editor_saves_it(camera, tmp_path):
    camera.save(path := tmp_path / "camera.json")
    text = path.read_text()
    for encoding in "ascii", "utf-8-sig", "utf-16":
        path.write_text(text, encoding, newline="\r\n")
        assert fiber.load_camera(path) == camera


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "other"}, "no camera file"),
        ({"version": 2}, "version 2"),
        ({"homography": [0] * 9}, "singular"),
        ({"homography": [float("nan")] * 9}, "damaged"),
        ({"lens": {"size": [960, 720]}}, "lacks 'focal'"),
        ({"lens": 3}, "damaged"),
        ({"orientation": 0}, "damaged"),
    ],
)
def test_a_wrong_camera_file_is_refused(camera, tmp_path, change, cause):
    camera.save(path := tmp_path / "camera.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=cause):
        fiber.load_camera(path)
