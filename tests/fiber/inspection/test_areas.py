"""Holes, second regions and coverage, and what has changed since the picture before."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import fiber
from fiber import angle_map, inspect_image, plot_ply
from fiber._commands import app
from tests.fiber.plies import ply, save

SHAPE = (320, 320)
PIECE = np.s_[60:220, 100:260]  # a quarter


def laid(below, angle, place=PIECE, seed=1):
    picture = below.copy()
    picture[place] = 6 if angle is None else ply(angle, SHAPE, seed)[place]
    return picture


def tool():
    return np.random.default_rng(0).standard_normal(SHAPE)


def test_a_pass_says_how_much_was_measured():
    (whole,) = inspect_image(ply(30, SHAPE), target=30)
    assert (whole.status, whole.message) == ("pass", "") and whole.coverage > 0.98
    (part,) = inspect_image(laid(tool(), 30), target=30)
    assert part.status == "pass" and part.coverage == pytest.approx(0.25, abs=0.03)
    assert f"{part.coverage:.0%} of the picture" in part.message


def test_a_sliver_neither_passes_nor_fails_nor_has_a_waviness():
    picture = laid(tool(), 30, np.s_[100:180, 100:180])
    assert [inspect_image(picture, target=t)[0].status for t in (30, 75)] == ["uncertain"] * 2
    local = angle_map(picture, window=48)
    assert local.coverage == pytest.approx(1 / 16, abs=0.02) and np.isnan(local.waviness.spread)


@pytest.mark.parametrize(
    "place", [np.s_[100:180, 120:200], np.s_[:, 140:180]], ids=["piece", "band"]
)
def test_paper_within_the_ply_is_a_hole(place):
    (row,) = inspect_image(laid(ply(30, SHAPE), None, place), target=30)
    assert row.status == "uncertain" and "could not be verified" in row.message


def test_a_plain_border_may_be_the_tool_unless_the_plys_place_is_known():
    picture = laid(ply(30, SHAPE), None, np.s_[:, :60])
    assert inspect_image(picture, target=30)[0].status == "pass"
    for place in {"roi": (0, 0, 320, 320)}, {"mask": np.ones(SHAPE, bool)}:
        assert inspect_image(picture, target=30, **place)[0].status == "uncertain"
    assert inspect_image(picture, target=30, roi=(60, 0, 260, 320))[0].coverage > 0.98


@pytest.mark.parametrize("target", [0, 45])
def test_two_regions_are_both_named_whichever_is_planned(target):
    (row,) = inspect_image(laid(ply(0, SHAPE), 45), target=target)
    assert row.status == "uncertain" and "+45° around x=18" in row.message.replace("x=17", "x=18")


@pytest.mark.parametrize("shift", [(0, 0), (3, -4)])
@pytest.mark.parametrize("target, status", [(45, "pass"), (0, "fail"), (90, "fail")])
def test_only_the_new_ply_is_judged(shift, target, status):
    below = ply(0, SHAPE) + 0.5 * tool()
    before = np.roll(below, shift, (0, 1)) * np.linspace(0.7, 1.4, 320) + 0.2 * tool().T
    (row,) = inspect_image(laid(below, 45), target=target, previous=before)
    assert row.status == status and row.angle == pytest.approx(45, abs=0.1)
    assert row.coverage == pytest.approx(0.25, abs=0.05)


def test_paper_at_the_edge_of_the_new_ply_does_not_pass():
    below = ply(0, SHAPE)
    picture = laid(laid(below, 45), None, np.s_[60:220, 100:150])
    assert inspect_image(picture, target=45, previous=below)[0].status == "uncertain"


@pytest.mark.parametrize("previous", [ply(45, SHAPE, seed=5), ply(0, (100, 90)), np.ones(SHAPE)])
def test_a_picture_that_does_not_match_is_passed_over(previous):
    assert inspect_image(ply(45, SHAPE), target=45, previous=previous)[0].status == "pass"


@pytest.fixture
def laminate(tmp_path):
    """A ground tool, a first ply on a part of it, a doubler on that, and the same again."""
    pictures = [ply(90, SHAPE, seed=3)]
    pictures.append(laid(pictures[0], 0, np.s_[30:290, 30:290], seed=4))
    pictures += [laid(pictures[1], 45)] * 2
    names = ["tool", "ply1", "ply2", "ply3"]
    return [save(tmp_path / f"{name}.png", p) for name, p in zip(names, pictures, strict=True)]


def test_a_laminates_pictures_are_compared_in_laying_order(laminate):
    first, *files = laminate
    with ThreadPoolExecutor(2) as executor:
        rows = list(fiber.inspect(files[::-1], layup="0/45/45", before=first, executor=executor))
    assert [(row.ply, row.status) for row in rows] == [(3, "uncertain"), (2, "pass"), (1, "pass")]
    assert "no new ply" in rows[0].message
    assert next(fiber.inspect(files, layup="0/45/45")).status == "uncertain"


def test_the_command_takes_the_tool_from_the_plies_folder(laminate, tmp_path):
    laminate.pop().unlink()
    report = tmp_path / "report.html"
    words = ["inspect", tmp_path, "--layup", "0/45", "--before", laminate[0], "--report", report]
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    page = report.read_text("utf-8")
    assert page.count('<path class="ply"') == 2
    assert f"Compared with {laminate[1]}" in re.sub("<[^>]+>", "", page)
    words[5] = tmp_path / "missing.png"
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 2


def test_one_files_same_area_cannot_stand_for_two_plies(laminate, tmp_path):
    plan = tmp_path / "plan.csv"
    areas = "0 0 320 320", "10 10 300 300", "0 0 100 100"
    plan.write_text("file,target,roi\n" + "".join(f"tool.png,90,{area}\n" for area in areas))
    assert [row.status for row in fiber.inspect(plan=plan)] == ["pass", "uncertain", "pass"]


def test_the_plot_outlines_the_ply_and_shades_its_faults():
    picture = laid(laid(ply(0, SHAPE), 45), None, np.s_[220:300, 20:100])
    ax = plot_ply(picture, inspect_image(picture, target=0), Figure().add_subplot())
    paths = {patch.get_label(): patch.get_path() for patch in ax.patches}
    assert paths["off"].contains_point((180, 140)) and paths["unverified"].contains_point((60, 260))
    assert paths["ply"].contains_point((30, 30))
