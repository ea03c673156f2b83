import csv
import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import potato
from houghkit import read_image, read_mask
from houghkit._support.files import write_image
from potato._commands import app
from tests.potato.drawn import BLUE, TAN, ellipses, flat_scene, iou, painted, with_disc

SCENES = [potato.make_scene("blue", 3, shape=(150, 200), seed=seed) for seed in range(2)]


@pytest.fixture(autouse=True)
def rig(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, (rgb, mask) in zip("ab", SCENES, strict=True):
        write_image(f"rig/images/{name}.png", rgb)
        write_image(f"rig/masks/{name.upper()}.png", mask)


def run(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(line, status=0):
    return [json.loads(row) for row in run(f"{line} --format jsonl", status).stdout.splitlines()]


def test_segment_writes_a_row_a_tuber_with_masks_and_overlays():
    text = run("segment rig/images --out out --mm-per-pixel 0.5 --format csv").stdout
    table = list(csv.DictReader(text.splitlines()))
    assert [(Path(row["file"]).stem, row["tuber"]) for row in table] == [
        (name, number) for name in "ab" for number in "123"
    ]
    mask = read_mask("out/a_mask.png")
    assert iou(mask, SCENES[0][1]) > 0.95
    assert sum(float(row["area"]) for row in table[:3]) == mask.sum() / 4
    assert read_image("out/b_overlay.jpg").shape == (150, 200, 3)


def test_an_empty_belt_or_a_bad_file_does_not_stop_the_batch():
    write_image("empty.png", potato.make_scene("white", 0)[0])
    write_image("grey.png", SCENES[0][0][..., 0])
    Path("cut.png").write_bytes(Path("grey.png").read_bytes()[:99])
    found = rows("segment empty.png grey.png cut.png gone.png rig/images/a.png", status=3)
    assert [row["status"] for row in found] == ["no_tubers"] + ["error"] * 3 + ["ok"] * 3
    assert "grey" in found[1]["message"]
    assert rows("segment empty.png")[0]["tuber"] is None


def test_outputs_overwrite_neither_an_input_nor_each_other():
    for name in ("in/a.png", "in/A.jpg", "in/more/a.png", "in/a_mask.png"):
        write_image(name, SCENES[0][0])
    before = Path("in/a_mask.png").read_bytes()
    run("segment in --out in")
    assert Path("in/a_mask.png").read_bytes() == before
    assert len({path.name.lower() for path in Path("in").glob("*_overlay.jpg")}) == 4


def test_a_trained_model_segments_and_is_scored():
    (trained,) = rows("train rig --out rig.json --components y,cb,cr")
    assert trained["components"] == "Y Cb Cr"
    assert read_image("rig_convergence.png").ndim == 3
    assert len(rows("segment rig/images --model rig.json")) == 6
    first, second, mean = rows("evaluate rig/images rig/masks --model rig.json")
    assert mean["iou"] == pytest.approx((first["iou"] + second["iou"]) / 2)
    assert mean["iou"] > 0.95
    assert mean["cdr"] + mean["far"] + mean["frr"] == pytest.approx(1)


def test_training_on_patches():
    rgb, mask = SCENES[0]
    write_image("skin/1.png", rgb[mask][None])
    write_image("belt/1.png", rgb[~mask][None])
    run("train --potato skin --other belt --optimizer backprop --plot plot.svg")
    model = potato.load("potato-model.json")
    assert iou(potato.segment(SCENES[1][0], model), SCENES[1][1]) > 0.95


def test_written_masks_can_be_read_from_among_their_pictures():
    run("segment rig/images --out rig/images")
    assert [row["iou"] for row in rows("evaluate rig/images rig/images")] == [1, 1, 1]


def test_the_papers_table():
    table = rows("evaluate rig --preset paper --runs 2")
    assert [row["optimizer"] for row in table] == ["iwo", "backprop"]
    assert all(row["cdr"] > 0.98 and row["cdr_sd"] < 0.01 for row in table)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train rig --out rig/images/a.png", "would overwrite"),
        ("train rig --out x.png --plot x.png", "would overwrite"),
        ("train rig --plot x.doc", "suffix"),
        ("train rig --out .", "is a folder"),
        ("train rig/images", "name the masks too"),
        ("train rig/images rig/masks/A.png", "b.png has no mask"),
        ("train --potato rig/images", "both --potato and --other"),
        ("segment rig/images --model rig/images/a.png", "no usable potato model"),
        ("segment rig/images --mm-per-pixel -1", "mm_per_pixel"),
        ("segment rig --mm-per-pixel 1 --marker-mm 20", "not both"),
        ("segment rig --density 1080", "g/cm³"),
        ("segment rig --grades 35-50", "--grades takes"),
        ("segment rig --roi 1,2,3", "x,y,width,height"),
        ("segment rig --summary lot.xlsx", "suffix"),
        ("segment rig/images --out rig/images/a.png", "a.png"),
        ("evaluate rig --preset paper --model x", "leave out --model"),
    ],
)
def test_wrong_usage_is_named(line, cause):
    assert cause in run(line, status=2).stderr


def test_a_mask_of_the_wrong_size_or_of_one_class_is_named():
    write_image("rig/masks/B.png", SCENES[1][1][1:])
    assert "B.png: the mask has the shape (149, 200)" in run("train rig", status=2).stderr
    assert rows("evaluate rig", status=3)[-1]["message"] == "1 of 2 pictures"
    write_image("none.png", SCENES[0][1] & False)
    assert "one class only" in run("train rig/images/a.png none.png", status=2).stderr
    assert not Path("potato-model.json").exists()


def test_help_loads_no_heavy_library():
    code = "import sys, potato._commands; print({'numba', 'cv2', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_corrected_mask_and_another_days_results_are_kept():
    write_image("tuesday/a.png", SCENES[1][0])
    run("segment rig/images --out res")
    assert "other inputs" in run("segment tuesday --out res", status=2).stderr
    write_image("res/b_mask.png", SCENES[0][1])
    assert "edited" in run("segment rig/images --out res", status=2).stderr
    assert (read_mask("res/b_mask.png") == SCENES[0][1]).all()
    run("segment rig/images --out res --overwrite")
    assert iou(read_mask("res/b_mask.png"), SCENES[1][1]) > 0.95


@pytest.mark.parametrize("out", ["rig/images", "rig/images/res"])
def test_a_run_never_reads_its_own_results(out):
    first = rows(f"segment rig/images --out {out}")
    assert rows(f"segment rig/images --out {out}") == first
    globbed = " ".join(map(str, sorted(Path("rig/images").rglob("*.*g"))))
    assert rows(f"segment {globbed} --out {out}") == first
    write_image(f"{out}/a_mask.png", SCENES[1][1])
    assert rows(f"segment rig/images --out {out} --overwrite") == first


def test_a_new_namesake_takes_no_earlier_pictures_name():
    write_image("days/monday/1.png", SCENES[0][0])
    run("segment days --out res")
    write_image("days/friday/1.png", SCENES[1][0])
    run("segment days --out res")
    assert iou(read_mask("res/1_mask.png"), SCENES[0][1]) > 0.95
    assert iou(read_mask("res/1-2_mask.png"), SCENES[1][1]) > 0.95


@pytest.mark.parametrize("folder", ["rig", "."])
def test_a_labelled_folders_masks_are_not_segmented(folder):
    assert rows(f"segment {folder}") == rows("segment rig/images")


def test_training_keeps_a_model_from_elsewhere():
    Path("rig.json").write_text("another rig's")
    assert "--overwrite" in run("train rig --out rig.json", status=2).stderr
    assert Path("rig.json").read_text() == "another rig's"


def test_masks_of_labels_count_whole_and_inverted_ones_are_refused():
    write_image("rig/masks/A.png", potato.label_tubers(SCENES[0][1]).astype(np.uint8))
    assert rows("evaluate rig")[0]["iou"] > 0.95
    write_image("rig/masks/B.png", ~SCENES[1][1])
    assert "B.png: the mask looks inverted" in run("train rig", status=2).stderr
    with pytest.raises(ValueError, match="inverted"):
        potato.train(SCENES[1][0], ~SCENES[1][1])


def measures(line):
    return [[row[name] for name in ("x", "y", "length", "width", "lab_l")] for row in rows(line)]


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_pictures_keep_their_brightness(bits):
    write_image("deep.png", (SCENES[0][0] * ((2**bits - 1) / 255)).round().astype(np.uint16))
    assert measures("segment deep.png") == measures("segment rig/images/a.png")


def test_oblong_pixels_keep_a_tubers_shape():
    Image.fromarray(SCENES[0][0]).resize((200, 75)).save("oblong.png", dpi=(200, 100))
    found = np.multiply(measures("segment oblong.png --out res"), [1, 2, 1, 1, 1])
    np.testing.assert_allclose(found, measures("segment rig/images/a.png"), atol=2)
    assert rows("evaluate oblong.png res/oblong_mask.png")[0]["iou"] > 0.95


@pytest.mark.parametrize("cut_out", [False, True])
def test_transparent_pixels_hold_no_tubers(cut_out):
    rgb, mask = SCENES[0]
    shown = np.hstack([mask | (not cut_out), np.zeros_like(mask)])
    Image.fromarray(np.dstack([np.hstack([rgb, rgb]), shown * np.uint8(255)])).save("layer.png")
    found, plain = measures("segment layer.png"), measures("segment rig/images/a.png")
    np.testing.assert_allclose(found, plain, atol=2)


def test_a_lot_is_graded_from_its_markers_and_summed_up():
    rgb = with_disc(flat_scene(BLUE)[0], 260, 50, 20, (240,) * 3)
    write_image("lot/near.png", np.asarray(Image.fromarray(rgb).resize((640, 480))))
    write_image("lot/far.png", rgb)
    write_image("lot/none.png", SCENES[0][0])
    line = "segment lot --marker-mm 25 --grades 50,30 --density 1.1 --summary lot.csv --out res"
    *found, refused = rows(line, status=3)
    assert [row["mm_per_pixel"] for row in found] == pytest.approx([5 / 8] * 2 + [5 / 16] * 2, 0.01)
    assert [row["grade"] for row in found] == ["30 to 50"] * 4
    grams = 1.1 * np.pi / 6 * 81 * 57**2 / 16**3
    assert [row["weight"] for row in found] == pytest.approx([grams] * 4, rel=0.05)
    assert "no round marker" in refused["message"]
    totals = list(csv.DictReader(Path("lot.csv").read_text().splitlines()))
    lot = {row["grade"]: row for row in totals if row["file"] == "lot"}
    assert list(lot) == ["under 30", "30 to 50", "50 and over", "all", "doubtful"]
    assert [row["tubers"] for row in lot.values()] == list("04040")
    assert float(lot["all"]["weight"]) == pytest.approx(sum(row["weight"] for row in found))
    assert lot["all"]["message"].startswith("1 of 3 pictures")
    assert read_image("lot_histogram.png").ndim == 3
    Path("lot.csv").write_text("my notes")
    assert "edited" in run(line, status=2).stderr


def test_a_histogram_among_the_pictures_is_not_read_as_one():
    line = "segment rig/images --summary rig/images/lot.jsonl"
    assert rows(line) == rows(line)


def test_a_region_on_oblong_pixels_is_in_the_files_own():
    Image.fromarray(flat_scene(BLUE)[0]).resize((320, 120)).save("a.png", dpi=(200, 100))
    (row,) = rows("segment a.png --roi 110,50,110,50")
    assert (row["x"], row["y"], row["cut"]) == pytest.approx((160, 75, False), abs=1)
    assert "reaches beyond" in rows("segment a.png --roi 0,0,320,121", status=3)[0]["message"]


def test_doubts_and_refusals_show_on_overlays():
    rgb = flat_scene(BLUE)[0]
    rgb[30:70, 100:200] = TAN
    write_image("label.png", cv2.resize(rgb, None, fx=3, fy=3))
    write_image("heap.png", np.full((120, 160, 3), TAN, np.uint8))
    found = rows("segment label.png heap.png --out res", status=3)
    assert [row["status"] for row in found] == ["ok", "ok", "doubtful", "error"]
    red, green, _ = read_image("res/label_overlay.jpg")[85:95, 350:550].astype(int).T
    assert (green - red).max() > 150
    assert Path("res/heap_overlay.jpg").exists()
    assert not Path("res/heap_mask.png").exists()


def test_a_refusal_is_scored_as_a_miss():
    write_image("rig/images/b.png", np.full((150, 200, 3), TAN, np.uint8))
    first, second, mean = rows("evaluate rig", status=3)
    assert (first["tubers"], first["true_tubers"], first["outcome"]) == (3, 3, "right")
    assert (second["tubers"], second["iou"], second["outcome"]) == (0, 0, "flagged")
    assert mean["iou"] == pytest.approx(first["iou"] / 2)
    assert mean["outcome"] == "1 right, 1 flagged, 0 wrong"


def test_training_names_the_pictures_that_it_miscounts():
    assert rows("train rig")[0]["miscounted"] == 0
    one, other = ellipses((80, 120, 40, 30, 0)), ellipses((220, 120, 40, 30, 0))
    write_image("rig/images/c.png", painted(one | other))
    write_image("rig/masks/c.png", one)
    assert "c.png: 2 tubers and 0 doubtful, where its mask has 1" in run("train rig").stderr
