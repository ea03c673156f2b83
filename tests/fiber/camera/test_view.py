import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from fiber import angle_map, inspect_image
from houghkit import angles
from tests.fiber.plies import across, ply, streaks

SIZE = (240, 150)


def photograph(angle, tilt, roll, azimuth, *, mirrored=False, focal=600, shape=(300, 400)):
    """A pinhole camera's picture of fibres on a table, and the corners of a rectangle on it."""
    turn = Rotation.from_euler("zxz", [azimuth, tilt, roll], degrees=True).as_matrix()
    lens = [[focal, 0, shape[1] / 2], [0, focal if mirrored else -focal, shape[0] / 2], [0, 0, 1]]
    to_pixels = lens @ np.column_stack([turn[:, 0], turn[:, 1], [0, 0, focal]])
    y, x = np.indices(shape)
    u, v, w = np.tensordot(np.linalg.inv(to_pixels), [x, y, np.ones(shape)], 1)
    corners = [
        [a * SIZE[0] / 2, b * SIZE[1] / 2, 1] for a, b in [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    ]
    corners = corners @ to_pixels.T
    # Finer streaks would alias in the far corner at a steep tilt, since this lens has no blur.
    return streaks(0.5 * across(angle, u / w, -v / w)), corners[:, :2] / corners[:, 2:]


@pytest.mark.parametrize(
    ("angle", "tilt", "roll", "azimuth", "mirrored"),
    [
        (45, 30, 0, 0, False),
        (0, 30, 40, 70, False),
        (112.5, 30, 200, -25, False),
        (30, 30, 90, 10, True),
        (60, 0, 33, 0, False),
        (135, 55, 0, 0, False),
    ],
)
def test_a_frame_undoes_the_cameras_tilt(angle, tilt, roll, azimuth, mirrored):
    picture, corners = photograph(angle, tilt, roll, azimuth, mirrored=mirrored)
    (row,) = inspect_image(picture, target=angle, frame=corners, frame_size=SIZE)
    assert row.status == "pass"
    assert abs(row.deviation) < 0.05


def test_a_frame_combines_with_the_rosette_a_region_and_the_map():
    picture, corners = photograph(45, 30, 20, 0)
    picture[:, :100] = 50 * ply(0, (300, 100))
    options = {"frame": corners.ravel(), "frame_size": SIZE, "roi": (100, 0, 300, 300)}
    (row,) = inspect_image(picture, zero=10, clockwise=True, **options)
    assert row.angle == pytest.approx(145, abs=0.05)
    local = angle_map(picture, **options)
    on_ply = np.isfinite(local.angle)
    assert on_ply.sum() > 20
    assert np.abs(local.angle[on_ply] - 45).max() < 0.5
    assert local.x[on_ply].min() > 100


def test_the_table_may_run_to_the_horizon():
    picture, corners = photograph(90, 60, 0, 0, focal=250)
    (row,) = inspect_image(np.nan_to_num(picture), frame=corners, frame_size=SIZE)
    assert row.angle == pytest.approx(90, abs=0.2)


@pytest.mark.parametrize(
    ("zero", "clockwise", "expected"), [(10, False, 20), (0, True, 150), (90, True, 60)]
)
def test_the_rosette(zero, clockwise, expected):
    (row,) = inspect_image(ply(30), zero=zero, clockwise=clockwise)
    assert abs(angles.difference(row.angle, expected)) < 0.1


def test_region_and_mask_limit_the_area():
    picture = np.hstack([ply(30), ply(100), np.full((128, 128), np.nan)])
    mask = np.zeros(picture.shape, bool)
    mask[:, :256] = True
    assert inspect_image(picture, roi=(0, 0, 128, 128))[0].angle == pytest.approx(30, abs=0.1)
    (row,) = inspect_image(picture, roi=(128, 0, 256, 128), mask=mask, target=100)
    assert row.status == "pass"


SQUARE = [0, 100, 100, 100, 100, 0, 0, 0]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"frame": SQUARE}, "both"),
        ({"frame_size": (1, 1)}, "both"),
        ({"frame": SQUARE[:6], "frame_size": (1, 1)}, "eight numbers"),
        ({"frame": [*SQUARE[:7], np.nan], "frame_size": (1, 1)}, "eight numbers"),
        ({"frame": SQUARE, "frame_size": (1, 0)}, "positive"),
        ({"frame": [0, 0, 100, 100, 100, 0, 0, 100], "frame_size": (1, 1)}, "go around"),
        ({"frame": [0, 0, 1, 1, 2, 2, 3, 3], "frame_size": (1, 1)}, "go around"),
        ({"frame": [0, 120, 90, 120, 50, 110, 40, 110], "frame_size": (1, 1)}, "horizon"),
        ({"frame": SQUARE, "frame_size": (1, 1e6)}, "edge-on|pixels a side"),
        ({"zero": np.inf}, "zero"),
        ({"roi": (0, 0, 0, 5)}, "positive size"),
        ({"roi": (100, 100, 120, 120)}, "reaches beyond"),
        ({"mask": np.zeros((128, 128))}, "leaves nothing"),
        ({"mask": np.ones((5, 5))}, "shape"),
    ],
)
def test_a_wrong_view_is_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        inspect_image(ply(0), **keywords)
