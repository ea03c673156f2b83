import csv
import json
import pickle
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from typer.testing import CliRunner

import baselines
import fiber
import houghkit
from examples.benchmarks._drawn_fibres import rods
from fiber._commands import app
from tests.baselines.patterns import gap, stripes

SHAPE = (60, 70)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, status=0):
    result = CliRunner().invoke(app, [*line.split(), "--format", "jsonl"], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result.stderr if status == 2 else list(map(json.loads, result.stdout.splitlines()))


def picture(angle):
    return np.uint8(128 + 100 * stripes(SHAPE, angle))


def save(name, pixels):
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(name)


def save_stack(name, angles, **options):
    planes = np.array([[picture(angle) for angle in plane] for plane in angles])
    tifffile.imwrite(name, planes, imagej=True, metadata={"axes": "ZCYX", "unit": "um"}, **options)


class Elsewhere(Executor):
    """Jobs and results are pickled, as on their way to another machine."""

    def submit(self, *call):
        job, item = pickle.loads(pickle.dumps(call))
        future = Future()
        future.set_result(pickle.loads(pickle.dumps(job(item))))
        return future


def test_a_row_for_each_picture_plane_and_channel():
    save("in/a.png", picture(20))
    save_stack("in/b.tif", [[30, 40], [50, 60]])
    save("in/c.png", np.zeros(SHAPE, np.uint8))
    Path("in/d.png").write_text("no picture")
    rows = run("texture in", 3)
    assert list(rows[0])[:6] == ["file", "plane", "channel", "mean", "spread", "order"]
    assert [(row["plane"], row["channel"]) for row in rows[1:5]] == [(1, 1), (1, 2), (2, 1), (2, 2)]
    assert [row["status"] for row in rows] == [*["ok"] * 5, "no_fibers", "error"]
    for name in "mean", "angle1":
        assert gap([row[name] for row in rows[:5]], [20, 30, 40, 50, 60]) < 0.2
    tensor = [rows[1][name] for name in ("axx", "ayy", "axy", "share1")]
    assert tensor == pytest.approx([0.75, 0.25, 3**0.5 / 4, 1], abs=0.01)
    assert rows[0]["angle2"] is None and rows[5]["mean"] is None
    elsewhere = fiber.measure_textures("in", executor=Elsewhere())
    means = [row.histogram.mean for row in elsewhere if row.histogram]
    assert means == pytest.approx([row["mean"] for row in rows[:5]])


def test_a_channel_is_chosen_by_number_or_colour():
    save("rgb.png", np.dstack([picture(10), picture(70), picture(130)]))
    save_stack("two.tif", [[30, 40]])
    assert gap([row["mean"] for row in run("texture rgb.png two.tif --channel 2")], [70, 40]) < 0.2
    blue, missing = run("texture rgb.png two.tif --channel Blue", 3)
    assert gap(blue["mean"], 130) < 0.2 and "no channel 3" in missing["message"]
    assert run("texture rgb.png")[0]["channel"] is None


def test_masked_transparent_and_nan_pixels_do_not_count():
    left = np.indices(SHAPE)[1] < 35
    both = np.where(left, picture(20), picture(100))
    save("in/both.png", both)
    save("in/mask.png", left)
    save("alpha.png", np.dstack([both, 255 * left.astype(np.uint8)]))
    tifffile.imwrite("nan.tif", np.where(left, both, np.nan).astype(np.float32))
    rows = run("texture in --mask in/mask.png") + run("texture alpha.png nan.tif --figures out")
    assert gap([row["mean"] for row in rows], [20] * 3) < 0.3


def test_oblong_pixels_give_the_true_angle():
    save_stack("stack.tif", [[45], [135]], resolution=(2, 1))
    tifffile.imwrite("one.tif", picture(45), resolution=(2, 1))
    true = np.degrees(np.arctan(2))
    assert gap([row["mean"] for row in run("texture stack.tif one.tif")], [true, -true, true]) < 0.3


def test_histograms_and_figures_are_written_and_keep_what_was_edited():
    save("in/a.png", picture(20))
    save("in/a.bmp", picture(90))
    line = "texture in --histogram bins.csv --bins 18 --figures in/figures"
    assert len(run(line)) == 2
    bins = list(csv.DictReader(Path("bins.csv").read_text("utf-8").splitlines()))
    full = [(Path(b["file"]).name, float(b["angle"])) for b in bins if float(b["share"]) > 0.99]
    assert len(bins) == 36 and full == [("a.bmp", 90), ("a.png", 20)]
    assert len(list(Path("in/figures").glob("*.png"))) == 4
    assert houghkit.read_image("in/figures/a.png-overlay.png").shape == (*SHAPE, 3)
    assert len(run("texture in --histogram bins.csv")) == 2  # its own figures are no pictures
    Path("bins.csv").write_text("edited")
    assert "--overwrite" in run(line, 2) and Path("bins.csv").read_text() == "edited"
    run("texture in --histogram bins.csv --overwrite")
    assert "is an input" in run("texture in --histogram in/a.png --overwrite", 2)


@pytest.mark.parametrize(
    "option", ["--sigma 0", "--peaks 9", "--bins 0", "--channel 0", "--mask no"]
)
def test_wrong_options_of_texture_stop_it_at_once(option):
    save("a.png", picture(20))
    assert "error" in run(f"texture a.png {option}", 2)


@pytest.fixture(scope="module")
def plies():
    """Fibres along x over fibres at 45° as a slice is seen, in slices two pixels apart."""
    rng = np.random.default_rng(0)
    halves = [rods(rng, (16, 40, 44), along, (2, 1, 1)) for along in ((0, 0, 1), (0, -1, 1))]
    return np.uint16(1000 + 30_000 * np.concatenate(halves))


def save_scan(values):
    metadata = {"axes": "ZYX", "spacing": 0.5, "unit": "um"}
    tifffile.imwrite("scan.tif", values, imagej=True, resolution=(4, 4), metadata=metadata)


def test_a_scan_gives_its_tensor_whole_and_by_layer(plies):
    save_scan(plies)
    whole, *layers = run("volume scan.tif --along z --thickness 8")
    tensor = baselines.volume_field(plies, spacing=(2, 1, 1)).tensor()
    assert whole["layer"] == "all" and [row["position"] for row in layers] == [
        1.75,
        5.75,
        9.75,
        13.75,
    ]
    assert [whole[name] for name in ("azz", "ayy", "axx")] == pytest.approx(tensor.diagonal())
    assert whole["axy"] == pytest.approx(tensor[1, 2])
    assert gap([layers[0]["angle"], layers[3]["angle"]], [0, 45]) < 0.5 and layers[3]["tilt"] < 0.5
    assert layers[0]["axis_x"] > 0.999 and layers[0]["alignment"] > 0.99
    assert sum(row["share"] for row in layers) == pytest.approx(1)
    assert len(run("volume scan.tif --along X")) == 1 + 44


def test_every_form_of_a_scan_and_every_block_gives_the_same_rows(plies):
    save_scan(plies)
    plies.astype(">u2").tofile("scan.raw")
    for number, plane in enumerate(plies):
        save(f"slices/s{number}.png", plane)
    channels = np.stack([0 * plies, plies], axis=1)
    tifffile.imwrite("two.tif", channels, ome=True, metadata={"axes": "ZCYX"}, compression="zlib")
    expected = run("volume scan.tif --along y")
    for scan in "scan.raw --shape 32x40x44 --dtype >u2", "slices --block 11", "two.tif --channel 2":
        rows = run(f"volume {scan} --along y --spacing 0.5,0.25,0.25")
        assert rows == [pytest.approx(row) for row in expected]


@pytest.mark.parametrize("executor", [None, Elsewhere()])
def test_blocks_write_the_fields_directions_and_cuts(plies, executor):
    save_scan(plies)
    disc = np.hypot(*np.indices((40, 44)) - 20) < 19
    tifffile.imwrite("mask.tif", np.broadcast_to(disc, plies.shape).astype(np.uint8))
    field = baselines.volume_field(plies, spacing=(2, 1, 1), mask=disc)
    summary = fiber.measure_volume(
        "scan.tif", mask="mask.tif", directions="d.tif", cuts=True, block=13, executor=executor
    )
    assert_allclose(summary.tensor, field.tensor(), atol=1e-12)
    assert_array_equal(np.moveaxis(tifffile.imread("d.tif"), 1, -1), field.direction)
    saved = houghkit.read_stack("d.tif")
    assert (saved.axes, saved.spacing, saved.unit) == ("ZCYX", (0.5, 0.25, 0.25), "µm")
    for across, cut in enumerate(summary.cuts):
        middle = plies.shape[across] // 2
        assert_array_equal(cut[..., :3], field.direction.take(middle, across))
        assert_array_equal(cut[..., 4], plies.take(middle, across))


def test_a_scans_outputs_follow_the_overwrite_rule(plies):
    save_scan(plies)
    run("volume scan.tif --figure cuts.png --directions d.tif")
    assert houghkit.read_image("cuts.png").std() > 20
    run("volume scan.tif --directions d.tif")
    save_scan(0 * plies)
    assert "--overwrite" in run("volume scan.tif --directions d.tif", 2)
    assert run("volume scan.tif --directions d.tif --overwrite", 3)[0]["axx"] is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scan.raw", "shape and its dtype"),
        ("scan.raw --shape 32,40,44 --dtype uint8", "112,640 bytes"),
        ("scan.raw --shape 32,40 --dtype uint16", "three numbers"),
        ("scan.tif --spacing 0,1,1", "spacing"),
        ("scan.tif --sigma 100", "sigma"),
        ("scan.tif --channel 2", "no channel 2"),
        ("scan.tif --mask a.png", "the mask has the shape"),
        ("scan.tif --figure cuts.doc", "suffix"),
        ("scan.tif --directions d.png", "suffix"),
        ("scan.tif --directions scan.tif --overwrite", "is an input"),
        ("a.png", "no slices"),
        ("absent.tif", "No such file"),
    ],
)
def test_wrong_usage_of_volume_names_its_cause(plies, arguments, cause):
    save_scan(plies)
    plies.tofile("scan.raw")
    save("a.png", np.eye(9, dtype=bool))
    assert cause in run(f"volume {arguments}", 2)
