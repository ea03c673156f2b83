import json
import math
from collections import Counter

import numpy as np
import pytest

from fiber import scenes
from fiber.scenes import _synth
from houghkit._support.files import write_image


@pytest.fixture
def folder(tmp_path):
    for name in "a.png", "b.png":
        write_image(tmp_path / name, np.zeros((20, 30), np.uint8))
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        "file,angle\na.png,22.5\nb.png,135\n",
        "\ufeffTrial 3;\r\n;\r\nFile;Angle (°)\r\na.png;22,5\r\n;\r\nb.png;−45°\r\n",
        "note\tANGLE\tfilename\nx\t 22.5 \ta.png\n\t-45 deg\t.\\b.png",
    ],
)
def test_typed_labels_mean_the_same(folder, text):
    (folder / "Labels.CSV").write_bytes(text.encode())
    expected = [scenes.Sample(folder / "a.png", 22.5), scenes.Sample(folder / "b.png", 135)]
    assert scenes.read_dataset(folder) == expected
    assert scenes.read_dataset(folder / "Labels.CSV", split="test") == expected


def test_optional_columns(folder):
    (folder / "labels.csv").write_text(
        "file,angle,mask,kind,split\na.png,None,,Bare,Training\nb.png,0,a.png,,validation\n"
    )
    (bare,) = scenes.read_dataset(folder, split="train")
    (ply,) = scenes.read_dataset(folder, split="val")
    assert math.isnan(bare.angle)
    assert (bare.kind, bare.mask, ply.mask) == ("bare", None, folder / "a.png")
    with pytest.raises(ValueError, match="no rows in the split test"):
        scenes.read_dataset(folder, split="test")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,angle\na.png,1\nc.png,2", "line 3: there is no file"),
        ("file,angle,mask\na.png,1,c.png", "line 2: there is no file"),
        ("file,angle\na.png,1\n./a.png,2", "already listed on line 2"),
        ("file,angle\na.png,", "line 2: angle is empty"),
        ("file,angle\na.png,steep", "line 2: angle 'steep'"),
        ("file,angle,split\na.png,1,test\nb.png,1,", "line 3: the split must be"),
        ("file\na.png", "no column 'angle'"),
    ],
)
def test_wrong_labels_name_their_line(folder, text, cause):
    (folder / "labels.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        scenes.read_dataset(folder)


def test_missing_labels_and_a_mask_of_another_size(folder):
    with pytest.raises(FileNotFoundError, match=r"has no labels\.csv"):
        scenes.read_dataset(folder)
    write_image(folder / "mask.png", np.ones((5, 5), bool))
    with pytest.raises(ValueError, match=r"mask\.png has the shape \(5, 5\)"):
        scenes.Sample(folder / "a.png", 0, folder / "mask.png").read()


def test_a_written_set_reads_back_as_its_scenes(tmp_path):
    kinds = ["both", "woven", "directionless"]
    assert scenes.write_dataset(tmp_path, kinds, count=4, size=(24, 40), seed=5, color=True) == 12
    jobs = _synth._jobs(kinds, {"": 4}, 5, False, False)
    for sample, job in zip(scenes.read_dataset(tmp_path), jobs, strict=True):
        picture, mask = sample.read()
        assert sample.kind == job.kind
        if job.kind == "directionless":
            assert math.isnan(sample.angle)
            assert not mask.any()
            continue
        scene = scenes.render_scene(
            job.kind, sample.angle, size=(24, 40), seed=job.seed, color=True
        )
        assert np.array_equal(picture, scene.picture)
        assert np.array_equal(mask, scene.mask)
        assert sample.weft_angle == pytest.approx(scene.second_angle, nan_ok=True)

    (tmp_path / "synth.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="has format 2"):
        scenes.read_dataset(tmp_path)


def test_the_papers_preset_has_every_angle_under_every_light_and_shares_nothing():
    counts = _synth._counts(["normal"], None, False, True)
    jobs = list(_synth._jobs(["normal"], counts, 0, True, True))
    assert Counter(job.split for job in jobs) == {"train": 5400, "val": 3600, "test": 5400}
    assert {job.angle for job in jobs} == set(range(180))
    assert len({(job.light, job.angle) for job in jobs}) == 180 * 80
    assert len({(job.light, job.split) for job in jobs}) == len({job.light for job in jobs}) == 80
    others = _synth._jobs(["normal"], counts, 1, True, True)
    assert len({job.seed for job in [*jobs, *others]}) == 2 * 14400


@pytest.mark.parametrize("count", [3, 8, 21])
def test_splits_add_up_and_none_is_empty(tmp_path, count):
    scenes.write_dataset(tmp_path, "normal", count=count, size=16, splits=True)
    sizes = [len(scenes.read_dataset(tmp_path, split=split)) for split in ("train", "val", "test")]
    assert sum(sizes) == count
    assert sizes[0] == sizes[2] == count * 3 // 8


def test_few_angles_still_cover_the_half_circle():
    angles = sorted(job.angle for job in _synth._jobs(["normal"], {"": 12}, 0, False, False))
    assert np.diff(angles).max() <= 16
    assert any(angle % 1 for angle in angles)


def test_nothing_is_overwritten(folder):
    with pytest.raises(FileExistsError, match="not an empty folder"):
        scenes.write_dataset(folder, count=1)
    assert sorted(path.name for path in folder.iterdir()) == ["a.png", "b.png"]


def test_an_interrupt_leaves_nothing(tmp_path):
    def interrupted(rows, total, description):
        yield next(rows)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scenes.write_dataset(tmp_path, count=50, size=16, progress=interrupted)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"count": 0}, "count must be"),
        ({"count": 10**9}, "count must be"),
        ({"count": 5, "paper": True}, "its own count"),
        ({"kinds": []}, "at least one kind"),
        ({"mold_photos": "mould"}, "need photographs of ply"),
        ({"ply_photos": "plies"}, "need photographs of bare mould"),
        ({"ply_photos": "plies", "kinds": "woven"}, "not woven"),
        ({"ply_photos": "plies", "kinds": "normal", "fiber_width": 2}, "cannot be set"),
    ],
)
def test_bad_requests_name_their_cause(tmp_path, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        scenes.write_dataset(tmp_path / "set", **arguments)
    assert not (tmp_path / "set").exists()
