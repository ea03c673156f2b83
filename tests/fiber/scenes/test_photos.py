import csv

import numpy as np
import pytest

from fiber import scenes
from fiber.scenes._photos import Source, _deal
from houghkit._support.files import write_image
from tests.fiber.scenes import reference

SHARES = {"train": 30, "val": 20, "test": 30}


def save_plies(folder, angles, size, labelled):
    """Save colour, 16-bit and grey photographs in turn."""
    for number, angle in enumerate(angles):
        picture, _ = scenes.make_scene(
            "normal", angle, size=size, seed=number, color=number % 3 == 0, fiber_width=2
        )
        write_image(
            folder / f"{number}.png", picture * np.uint16(257) if number % 3 == 1 else picture
        )
    if labelled:
        rows = [f"{number}.png,{angle}" for number, angle in enumerate(angles)]
        (folder / "labels.csv").write_text("\n".join(["file,angle", *rows]))
    return folder


@pytest.mark.parametrize(("size", "labelled"), [((700, 901), False), ((130, 150), True)])
def test_scenes_from_photographs_have_their_labels_angle(tmp_path, size, labelled):
    plies = save_plies(tmp_path / "plies", [12.3, 101, 166.6], size, labelled)
    write_image(tmp_path / "mould.jpg", scenes.make_directionless("mold", color=True))
    scenes.write_dataset(
        tmp_path / "set",
        count=8,
        size=(100, 120),
        splits=True,
        ply_photos=plies,
        mold_photos=tmp_path / "mould.jpg",
    )
    samples = scenes.read_dataset(tmp_path / "set")
    errors = [reference.error(s.read()[0], s.angle) for s in samples if s.kind == "normal"]
    assert np.abs(errors).mean() < 0.15
    assert all(0.199 < s.read()[1].mean() < 0.401 for s in samples if s.kind == "both")
    with (tmp_path / "set" / "labels.csv").open() as labels:
        uses = {(row["split"], row["source"]) for row in csv.DictReader(labels)}
    assert uses == {("train", "0.png"), ("val", "1.png"), ("test", "2.png")}


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 7, 40])
def test_splits_share_no_part_of_a_photograph_and_waste_none(count):
    dealt = _deal([Source(f"{number}.png") for number in range(count)], SHARES)
    assert all(dealt[split] for split in SHARES)
    for number in range(count):
        parts = [
            (s.start, s.stop) for own in dealt.values() for s in own if s.file == f"{number}.png"
        ]
        assert [0, *(stop for _, stop in parts)] == [*(start for start, _ in parts), 1]


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (np.full((200, 200), 90, np.uint8), "shows no single clear fibre direction"),
        (np.eye(20, dtype=np.uint8), "is too small"),
        (np.full((200, 200), np.nan, np.float32), "holds NaN"),
    ],
)
def test_a_useless_photograph_is_named(tmp_path, picture, cause):
    write_image(tmp_path / "ply.tif", picture)
    with pytest.raises(ValueError, match=rf"ply\.tif {cause}"):
        scenes.write_dataset(tmp_path / "set", "normal", ply_photos=tmp_path / "ply.tif")
