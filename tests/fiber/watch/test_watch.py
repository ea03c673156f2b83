import getpass
import hashlib
import json
import shutil
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fiber
from fiber._commands import app
from fiber._watch import arrivals
from tests.fiber import cameras
from tests.fiber.plies import ply, save

LAYUP = "[0/45/90]"
FOLDER = Path("plies")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(arrivals, "POLL", 0.005)
    FOLDER.mkdir()


def lay(name, angle):
    return save(FOLDER / f"{name}.png", ply(angle, seed=sum(name.encode())))


def tries(rows):
    return [(row["ply"], row["attempt"], row["status"]) for row in rows]


def take(count, **keywords):
    with closing(fiber.watch(FOLDER, **{"layup": LAYUP} | keywords)) as watch:
        return [next(watch) for _ in range(count)]


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_after_anything_but_a_pass_the_next_picture_is_another_try():
    told = []
    watch, rows = fiber.watch(FOLDER, layup=LAYUP, report="r.html", tell=told.append), []
    for name, angle in ("z", 0), ("y", 135), ("x", 45), ("w", 90):
        lay(name, angle)
        rows.append(next(watch))
        assert f"{name}.png" in (page := Path("r.html").read_text("utf-8"))
        assert ("<strong>PASS" in page) == (name == "w")
    assert list(watch) == watch.next == []
    assert tries(rows) == [(1, 1, "pass"), (2, 1, "fail"), (2, 2, "pass"), (3, 1, "pass")]
    assert told[1:3] == ["next: ply 2 at +45°", "next: ply 2 at +45°, again"]
    assert "3 passed" in page and "looks mirrored" in page


def test_a_try_outlasts_its_picture_and_the_run():
    lay("1", 0), lay("2", 135)
    before = take(2, record={"serial": 7})
    lay("2", 45), lay("3", 90)
    (FOLDER / "1.png").rename(FOLDER / "first.png")
    shutil.copytree(FOLDER, "moved", copy_function=shutil.copy)
    rows = list(fiber.watch("moved", layup=LAYUP, report="r.html"))
    assert tries(rows) == [(1, 1, "pass"), (2, 1, "fail"), (2, 2, "pass"), (3, 1, "pass")]
    assert [{**row, "file": ""} for row in rows[:2]] == [{**row, "file": ""} for row in before]
    assert Path("r.html").read_text("utf-8").count("<img") == 4


def test_a_file_is_waited_for_while_it_is_written(monkeypatch):
    data = (file := lay("1", 0)).read_bytes()
    file.write_bytes(data[:5000])
    lay("2", 45)
    threading.Timer(0.3, file.write_bytes, [data]).start()
    assert tries(take(2)) == [(1, 1, "pass"), (2, 1, "pass")]
    monkeypatch.setattr(arrivals, "PATIENCE", 0.1)
    (FOLDER / "3.png").write_bytes(data[:5000])
    assert tries(take(3))[2] == (3, 1, "error")


@pytest.mark.parametrize("was_watched", [True, False])
def test_an_accepted_ply_stands_but_never_passes(was_watched):
    lay("1", 0), lay("2", 60)
    file = lay("2 again", 50)
    if was_watched:
        take(3)
    lay("3", 90)
    line = f"inspect plies --watch --layup {LAYUP} --accept 2=NCR-17 --report r.html --format jsonl"
    result = run(line)
    rows = list(map(json.loads, result.stdout.splitlines()))
    assert tries(rows) == [(1, 1, "pass"), (2, 1, "fail"), (2, 2, "fail"), (3, 1, "pass")]
    assert [bool(row["accepted"]) for row in rows] == [False, False, True, False]
    checksum = hashlib.sha256(file.read_bytes()).hexdigest()
    said = {"reason": "NCR-17", "user": getpass.getuser(), "checksum": checksum}
    assert said.items() < rows[2]["accepted"].items()
    page = Path("r.html").read_text("utf-8")
    assert "1 accepted, 2 passed" in page and "NCR-17" in page and "<strong>PASS" not in page
    for again in run(line), run(line.replace("--accept 2=NCR-17", "")):
        assert (result.exit_code, again.exit_code, again.stdout) == (3, 3, result.stdout)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("plies", "needs a --layup"),
        ("plies --target 0", "one folder"),
        ("absent --layup 0", "no folder"),
        ("plies --layup 0/45 --accept 2=fine", "no try to accept"),
        ("plies --layup 0/45 --accept 3=fine", "no one ply"),
        ("plies --layup 0/45 --accept 1=", "give the reason"),
        ("plies --layup 0/45 --record serial", "KEY=VALUE"),
        ("plies --layup 0/45 --record a=1 --record a=2", "given twice"),
    ],
)
def test_wrong_usage(arguments, cause):
    result = run(f"inspect --watch {arguments}")
    assert (result.exit_code, result.stdout) == (2, "") and cause in result.stderr


def test_a_folder_keeps_to_its_settings_and_to_one_watch():
    lay("1", 2)
    with closing(fiber.watch(FOLDER, layup=LAYUP)) as watch:
        assert next(watch).status == "pass"
        with pytest.raises(ValueError, match="being watched"):
            take(1)
    assert tries(take(1, layup="[0/-45]")) == [(1, 1, "pass")]
    with pytest.raises(ValueError, match="another tolerance"):
        take(1, tolerance=1)
    assert tries(take(1, tolerance=1, overwrite=True)) == [(1, 1, "fail")]


def test_another_part_does_not_inherit_a_folders_record():
    file = lay("1", 0)
    take(1, layup="0", record={"serial": 7})
    with pytest.raises(ValueError, match="on record with serial=7"):
        take(1, layup="0", record={"serial": 8})
    file.unlink()
    with pytest.raises(ValueError, match="all gone"):
        take(1, layup="0")
    lay("1", 30)
    with pytest.raises(ValueError, match="all gone"):
        take(1, layup="0")
    assert tries(take(1, layup="0", overwrite=True)) == [(1, 1, "fail")]


def test_a_stop_just_after_the_report_is_written_does_not_lock_it(monkeypatch):
    def stopping(rows, path):
        fiber.write_report(rows, path)
        raise KeyboardInterrupt

    lay("1", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("fiber._watch.session.write_report", stopping)
        take(1, report="r.html")
    assert tries(take(1, report="r.html")) == [(1, 1, "pass")]
    Path("r.html").write_text("signed")
    with pytest.raises(ValueError, match="has been edited"):
        take(1, report="r.html")


def test_a_plans_names_hold_a_picture_for_its_own_ply():
    Path("plan.csv").write_text("ply,file,target\nP1,skin,0\nP1,nose,0\nP2,doubler,45\n")
    lay("skin", 0), lay("nose", 20), lay("doubler", 45), lay("nose again", 0)
    rows = list(fiber.watch(FOLDER, plan="plan.csv", report="r.html"))
    assert tries(rows) == [(1, 1, "pass"), (1, 1, "fail"), (1, 2, "pass"), (2, 1, "pass")]
    assert "Of 2 plies" in Path("r.html").read_text("utf-8")


def test_another_rotation_is_another_try():
    for name, angle, tag in ("1", 0, 1), ("2", 45, 3), ("3", 45, 1):
        pixels = (100 + 20 * ply(angle, seed=int(name))).clip(0, 255).astype("uint8")
        cameras.save(FOLDER / f"{name}.png", pixels, tag)
    assert [row.reason for row in take(3)] == ["", "rotation", ""]


def test_from_the_board_to_a_report_with_one_ply_laid_twice(board_pictures):
    line = f"calibrate {board_pictures[0].parent} --square 30 --out camera.json --format jsonl"
    assert run("board board.pdf").exit_code == 0
    assert json.loads(run(line).stdout)["k1"] == pytest.approx(-0.2, abs=0.005)
    skin, doubler = (0, (-120, -80, 400, 300)), (0, 0, 280, 200)
    states = [[], [skin], [skin, (135, doubler)], [skin], [skin, (45, doubler)]]

    def photograph(number):
        picture = cameras.RIG.photograph(states[number], seed=number)
        cameras.save(FOLDER / f"{number}.jpg", picture, taken=f"2024:05:06 07:08:0{number}")

    line = (
        "inspect plies --watch --layup [0/45] --camera camera.json --before plies/0.jpg"
        " --record part=W-12 --record serial=<7> --report r.html --format jsonl"
    )
    program = [sys.executable, "-c", "from fiber._commands import main; main()"]
    photograph(0)
    with subprocess.Popen([*program, *line.split()], stdout=subprocess.PIPE, text=True) as process:
        try:
            for number, status in (1, "pass"), (2, "fail"):
                photograph(number)
                assert json.loads(process.stdout.readline())["status"] == status
        finally:
            process.kill()
    photograph(3), photograph(4)
    result = run(line)
    rows = list(map(json.loads, result.stdout.splitlines()))
    assert [row["reason"] for row in rows] == ["", "mirrored", "no_new_ply", ""]
    assert result.exit_code == 0 and tries(rows)[-1] == (2, 3, "pass")
    assert rows[3]["record"] == {"part": "W-12", "serial": "<7>"}
    assert (rows[3]["captured"], rows[3]["tolerance"]) == ("2024-05-06T07:08:04", 3)
    page = Path("r.html").read_text("utf-8")
    for words in "<strong>PASS", "&lt;7&gt;", "2024-05-06 07:08:02", "Signature", "camera.json":
        assert words in page
