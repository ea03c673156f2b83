"""What a command may replace."""

import shutil
from pathlib import Path

import pytest

from houghkit._support.inputs import list_pictures
from houghkit._support.outputs import RECORDS, Outputs

OUT = Path("part/out.png")


@pytest.fixture(autouse=True)
def earlier_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "part/1.png", "part/2.png", "other/1.png", "other/2.png":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(Path(name).stem)
    run("part", text="first")


def run(folder, out=OUT, text="second", overwrite=False):
    outputs = Outputs([(out, list_pictures(folder))], overwrite=overwrite)
    with outputs.writing(out):
        out.write_text(text)


def test_the_same_folder_replaces_its_output_once_grown_or_moved(tmp_path):
    run(tmp_path / "part")
    Path("part/0.png").write_text("new")
    run("part")
    shutil.move("part", "moved")
    run("moved", Path("moved/out.png"), "last")
    assert Path("moved/out.png").read_text() == "last"


@pytest.mark.parametrize(
    "change, folder, cause",
    [
        (lambda: OUT.write_text("First"), ["part/1.png", "part/2.png"], "edited"),
        (lambda: None, "other", "other inputs"),
        (lambda: Path("part/2.png").write_text("3"), "part", r"other inputs, such as .*2\.png"),
        (Path("part/2.png").unlink, "part", "other inputs"),
        (lambda: shutil.rmtree(f"part/{RECORDS}"), "other", "not on record"),
        (lambda: next(Path("part", RECORDS).iterdir()).write_text("[]"), "other", "not on record"),
    ],
)
def test_anything_else_needs_overwrite(change, folder, cause):
    change()
    before = OUT.read_text()
    with pytest.raises(ValueError, match=f"{cause}.*--overwrite"):
        run(folder)
    assert OUT.read_text() == before
    run(folder, overwrite=True)
    run(folder, text="third")
    assert OUT.read_text() == "third"


def test_an_input_is_never_replaced():
    Path("link.png").symlink_to("part/1.png")
    for out in "part/1.png", "link.png":
        with pytest.raises(ValueError, match="is an input"):
            run("part", Path(out), overwrite=True)


def test_an_edit_during_the_run_is_kept():
    outputs = Outputs([(OUT, list_pictures("part"))])
    OUT.write_text("corrected")
    with pytest.raises(ValueError, match="edited"), outputs.writing(OUT):
        OUT.write_text("lost")
    assert OUT.read_text() == "corrected"


def test_an_empty_file_holds_nothing_to_lose():
    Path("made by mktemp").touch()
    run("part", Path("made by mktemp"))
    assert Path("made by mktemp").read_text() == "second"


def test_a_search_leaves_out_outputs_but_not_a_picture_that_took_their_name():
    assert OUT not in list_pictures("part")
    assert OUT in list_pictures("part", outputs=True)
    OUT.write_text("a photograph")
    assert OUT in list_pictures("part")
