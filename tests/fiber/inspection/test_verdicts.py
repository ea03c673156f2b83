import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import baselines
from fiber import inspect_image, overall
from fiber._inspection.verdict import compare, signed
from fiber.scenes import make_directionless
from tests.fiber.plies import cloth, laser, ply


@pytest.mark.parametrize(
    ("laid", "target", "status", "deviation"),
    [
        (46, 45, "pass", 1),
        (179, 1, "pass", -2),
        (134, -45, "pass", -1),
        (49, 45, "fail", 4),
        (-45, 45, "fail", 90),
        (30, None, "ok", None),
    ],
)
def test_a_ply_is_judged_by_its_deviation(laid, target, status, deviation):
    (row,) = inspect_image(ply(laid), target=target)
    assert row.status == status
    assert row.angle == pytest.approx(laid % 180, abs=0.2)
    if deviation == 90:
        assert abs(row.deviation) == pytest.approx(90, abs=0.2)
    else:
        assert row.deviation == pytest.approx(deviation, abs=0.2)


@pytest.mark.parametrize(
    ("angle", "sigma", "status"),
    [
        (2.0, 0.4, "pass"),
        (2.5, 0.4, "uncertain"),
        (3.5, 0.4, "uncertain"),
        (4.0, 0.4, "fail"),
        (0.0, float("nan"), "uncertain"),
    ],
)
def test_a_limit_within_two_sigma_is_uncertain(angle, sigma, status):
    assert compare(angle, sigma, 0, 3)[0] == status


def test_only_a_mirrored_ply_is_called_mirrored():
    assert "looks mirrored: -30° where +30°" in inspect_image(ply(-30), target=30)[0].message
    assert "mirrored" not in inspect_image(ply(90), target=0)[0].message


def test_angles_are_written_as_on_a_drawing():
    written = [signed(angle) for angle in (0, 179.99, 10, 90, 135, 157.5)]
    assert written == ["0°", "0°", "+10°", "+90°", "-45°", "-22.5°"]


@pytest.mark.parametrize("method", baselines.METHODS)
def test_a_laser_line_on_the_target_passes_neither_a_wrong_ply_nor_bare_mould(method):
    shape = (200, 200)
    mold = np.random.default_rng(0).standard_normal(shape)
    for surface in 0.5 * ply(53, shape), 0.5 * ply(135, shape), mold:
        (row,) = inspect_image(surface + laser(45, shape), target=45, method=method)
        assert row.status in ("fail", "uncertain", "no_fibers")


@pytest.mark.parametrize("seed", range(5))
def test_parallel_laser_lines_do_not_pass_bare_mould(seed):
    lines = sum(np.roll(laser(0, (200, 200)), shift, axis=0) for shift in (-70, -25, 10, 55))
    picture = np.minimum(make_directionless("mold", seed=seed) + 20 * lines, 255)
    assert inspect_image(picture, target=0)[0].status != "pass"


@pytest.mark.parametrize("seed", range(4))
def test_many_laser_lines_do_not_pass_bare_mould(seed):
    shape = (480, 640)
    rng = np.random.default_rng(seed)
    rows = np.linspace(70, 410, 9) + rng.uniform(-8, 8, 9)
    lines = sum(np.exp(-(((np.arange(480)[:, None] - row) / 3) ** 2)) for row in rows)
    picture = np.minimum(rng.normal(90, 4, shape) + 200 * lines, 255)
    assert inspect_image(picture, target=0)[0].status != "pass"


@pytest.mark.parametrize("method", baselines.METHODS)
def test_every_method_passes_a_clean_ply(method):
    assert inspect_image(ply(30, (200, 200)), target=30, method=method)[0].status == "pass"


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (7, 9), (64, 64)])
def test_what_cannot_be_measured_never_passes(shape):
    for picture in np.ones(shape), np.random.default_rng(0).random(shape):
        (row,) = inspect_image(picture, target=0, tolerance=90)
        assert (row.status, row.angle, row.deviation) == ("no_fibers", None, None)


@given(st.integers(8, 70), st.integers(8, 70), st.floats(0, 180), st.floats(0, 1))
def test_any_small_picture_and_mask_get_a_row(height, width, angle, hidden):
    mask = np.arange(width) >= hidden * (width - 1) * np.ones((height, 1))
    mask[0, 0] = True
    (row,) = inspect_image(ply(angle, (height, width)), target=angle, mask=mask)
    assert row.status != "pass" or abs(row.deviation) <= 3


def test_cloth_gives_a_row_a_family_and_the_shear():
    picture = cloth(20, 117)
    rows = inspect_image(picture, target="117/20")
    assert [(row.family, row.status) for row in rows] == [(1, "pass"), (2, "pass")]
    assert sorted(row.angle for row in rows) == pytest.approx([20, 117], abs=0.5)
    assert rows[0].shear == pytest.approx(7, abs=0.5)
    assert f"shear {rows[0].shear:.1f}°" in rows[1].message
    assert {row.status for row in inspect_image(picture, target=(20, 110))} == {"pass", "fail"}
    assert {row.status for row in inspect_image(picture, target=117, families=2)} == {"pass", "ok"}


def test_cloth_as_one_family_is_not_the_diagonal_and_does_not_pass():
    picture = cloth(20, 110)
    (row,) = inspect_image(picture, target=20)
    assert row.angle % 90 == pytest.approx(20, abs=0.5)
    assert row.status == "uncertain"


def test_tape_does_not_pass_for_cloth():
    rows = inspect_image(ply(0, (200, 200)), target=(0, 90))
    assert [(row.target, row.status) for row in rows] == [(0, "uncertain"), (90, "uncertain")]
    assert "one family at 0° where two are planned" in rows[0].message


def test_a_row_reads_by_attribute_and_by_key():
    (row,) = inspect_image(ply(30))
    fields = (
        "file ply family angle uncertainty confidence target deviation status message coverage name"
        " reason tolerance shear checksum captured record attempt accepted"
    )
    assert list(row) == fields.split()
    assert json.loads(json.dumps(dict(row))) == {name: getattr(row, name) for name in row}
    assert pickle.loads(pickle.dumps(row)) == row
    assert "keys" not in row


@pytest.mark.parametrize(
    ("statuses", "verdict"),
    [
        ("ok", "ok"),
        ("ok pass", "pass"),
        ("pass no_fibers", "uncertain"),
        ("error fail pass", "fail"),
        ("", "uncertain"),
    ],
)
def test_the_overall_verdict(statuses, verdict):
    assert overall(statuses.split()) == verdict


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"target": float("nan")}, "a target is an angle"),
        ({"target": (0, 45, 90)}, "two for cloth"),
        ({"target": (0, 180)}, "must differ"),
        ({"tolerance": 0}, "tolerance"),
        ({"tolerance": float("nan")}, "tolerance"),
        ({"families": 0}, "families"),
        ({"method": "guess"}, "unknown method"),
        ({"method": "fft", "families": 2}, "one direction"),
        ({"method": "fft", "weights": "w.safetensors"}, "no weights"),
    ],
)
def test_wrong_arguments_are_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        inspect_image(ply(0), **keywords)
