import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import baselines
from fiber import networks
from fiber._commands import app
from tests.fiber.plies import laminate, ply, save, wavy

FIELDS = (
    "file,ply,family,angle,uncertainty,confidence,target,deviation,status,message,coverage,name,"
    "reason,tolerance,shear,checksum,captured,record,attempt,accepted"
)


@pytest.fixture(autouse=True)
def plies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    laminate(Path("plies"), [0, 45, 135])
    save(Path("blank.png"), np.zeros((40, 40)))
    Path("plan.csv").write_bytes(
        "Rümpfe\nfile;target\nply1.png;0°\nply2.png;45°\n".encode("cp1252")
    )


def fiber(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("plies", 0),
        ("plies --layup [0/+-45]", 0),
        ("plies/ply3.png --target -45 --tolerance 0,5", 0),
        ("plies/ply2.png --target -35 --zero 10 --clockwise --roi 0,0,100,100", 0),
        ("plies/ply2.png --target 26.6 --frame 0,99,99,99,99,0,0,0 --frame-size 200x100", 0),
        ("plies --layup [0/-+45]", 1),
        ("plies absent.png --target 0", 1),
        ("blank.png --target 0", 3),
        ("absent.png", 3),
        ("plies --plan plan.csv --encoding cp1252", 3),
        ("plies --plan plan.csv --encoding cp1252 --dry-run", 3),
    ],
)
def test_exit_status(arguments, status):
    assert fiber(f"inspect {arguments}").exit_code == status


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name the pictures"),
        ("plies --layup [0/90]", "2 plies, but there are 3"),
        ("plies --layup [0/90", "laminate code"),
        ("plies --target steep", "not an angle"),
        ("plies --plan plan.csv", "--encoding"),
        ("plies --plan absent.csv", "absent.csv"),
        ("plies --method guess", "unknown method"),
        ("plies --frame 1,2 --frame-size 1x1", "eight numbers"),
        ("plies --report plies/ply1.png", "is an input"),
        ("plies --report blank.png/report.html", "not a writable folder"),
    ],
)
def test_wrong_usage_is_named_before_any_row(arguments, cause):
    result = fiber(f"inspect {arguments}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_the_formats_agree_and_leave_missing_numbers_empty():
    save(Path("=1+1.png"), ply(10))
    lines = fiber("inspect =1+1.png blank.png --format csv").stdout.splitlines()
    objects = fiber("inspect =1+1.png blank.png --format jsonl").stdout.splitlines()
    rows, objects = list(csv.DictReader(lines)), list(map(json.loads, objects))
    assert lines[0] == FIELDS == ",".join(objects[0])
    assert float(rows[0]["angle"]) == objects[0]["angle"] == pytest.approx(10, abs=0.1)
    assert (rows[0]["file"], objects[0]["file"]) == ("'=1+1.png", "=1+1.png")
    assert (rows[1]["angle"], objects[1]["angle"]) == ("", None)


@pytest.mark.parametrize("cloth", ["0/90", "0 --target 90", "0,90", "0,90 --families 2"])
def test_a_dry_run_lists_file_ply_and_target(cloth):
    result = fiber(f"inspect blank.png --target {cloth} --dry-run --format csv")
    assert result.stdout.split() == ["file,ply,target", "blank.png,1,0.0", "blank.png,1,90.0"]


def test_the_report_is_written_whatever_the_verdict():
    assert fiber("inspect plies --target 0 --report out/report.html").exit_code == 1
    assert "2 failed, 1 passed" in Path("out/report.html").read_text(encoding="utf-8")


def test_the_help_names_every_method():
    words = fiber("inspect --help").stdout.replace(",", " ").replace(".", " ").split()
    assert {*baselines.METHODS, *networks.ANGLE_NAMES} <= set(words)


def test_map_prints_the_waviness_and_writes_its_files():
    save(Path("wavy.png"), wavy(20, 4, 300, (400, 500))[0])
    result = fiber("map wavy.png --csv grid.csv --figure map.png --format jsonl")
    assert json.loads(result.stdout)["wavelength"] == pytest.approx(300, abs=10)
    assert Path("grid.csv").read_text().startswith("x,y,angle,confidence\n")
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")
    assert fiber("map blank.png").exit_code == 3
    assert fiber("map wavy.png --figure wavy.png").exit_code == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupt_leaves_complete_rows():
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from fiber._commands import main; main()"
    )
    arguments = ["inspect", "--format", "jsonl", "--report", "report.html", *["plies"] * 3000]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program, *arguments], **pipes) as process:
        lines = [process.stdout.readline()]
        process.send_signal(signal.SIGINT)
        lines += process.stdout.readlines()
        assert process.stderr.read().endswith("interrupted\n")
    assert process.returncode == 3
    assert [json.loads(line)["ply"] for line in lines] == list(range(1, len(lines) + 1))
    assert len(lines) < 9000
    assert not Path("report.html").exists()


@pytest.mark.parametrize("line", ["inspect --report", "map --csv", "map --figure"])
def test_a_forgotten_name_destroys_no_picture(line):
    before = Path("plies/ply1.png").read_bytes()
    result = fiber(f"{line} plies/ply1.png plies/ply2.png")
    assert (result.exit_code, result.stdout) == (2, "")
    assert Path("plies/ply1.png").read_bytes() == before


def test_a_report_follows_its_part_and_no_other():
    assert fiber("inspect plies/ply1.png --report report.html").exit_code == 0
    assert fiber("inspect plies --target 0 --report report.html").exit_code == 1
    assert fiber("inspect blank.png --report report.html").exit_code == 2
    assert "ply3.png" in Path("report.html").read_text(encoding="utf-8")
    assert fiber("inspect blank.png --report report.html --overwrite").exit_code == 3
    assert "ply3.png" not in Path("report.html").read_text(encoding="utf-8")


def test_training_keeps_a_picture_that_has_the_name_of_its_curves():
    save(Path("ours.curves.png"), ply(0))
    result = fiber("train ours.safetensors --steps 1")
    assert result.exit_code == 2 and "ours.curves.png exists" in result.stderr


def rows(line):
    return [json.loads(row) for row in fiber(f"{line} --format jsonl").stdout.splitlines()]


def test_a_ply_books_names_and_limits_reach_the_rows_and_the_report():
    Path("book.csv").write_text("Ply;Orientation;Tol.\n11;0;1\n12;43;1\n12a;-45;1\n")
    found = rows("inspect plies --plan book.csv --report r.html")
    assert [(row["name"], row["status"]) for row in found] == [
        ("11", "pass"),
        ("12", "fail"),
        ("12a", "pass"),
    ]
    assert "Ply 12a:" in Path("r.html").read_text(encoding="utf-8")
    assert fiber("inspect plies --plan book.csv").stdout.split()[:3] == ["file", "ply", "name"]


def test_oblong_pixels_and_transparency_count():
    square = Image.open(save(Path("square.png"), ply(45, (400, 400))))
    square.resize((400, 200), Image.Resampling.BOX).save("oblong.tif", dpi=(200, 100))
    cutout = np.array(Image.open(save(Path("cutout.png"), ply(0, (400, 400)))).convert("LA"))
    cutout[..., 1] = 0
    cutout[100:260, 100:260] = np.array(square.convert("LA"))[:160, :160]
    Image.fromarray(cutout).save("cutout.png")
    found = rows("inspect oblong.tif cutout.png --target 45")
    assert [row["angle"] for row in found] == pytest.approx([45, 45], abs=0.3)
    assert [row["status"] for row in found] == ["pass", "pass"]
    assert rows("map oblong.tif --csv grid.csv")[0]["mean"] == pytest.approx(45, abs=0.3)
    grid = np.genfromtxt("grid.csv", delimiter=",", names=True)
    assert (grid["x"].mean(), grid["y"].mean()) == pytest.approx((200, 100), abs=10)
    Path("labels.csv").write_text("file,angle\noblong.tif,45\ncutout.png,45\n")
    (score,) = rows("evaluate .")
    assert score["fine_mae"] < 0.3 and score["refused"] == 0


def test_no_ply_passes_where_the_rotation_tags_differ():
    for name, source, tag in ("a", 1, 1), ("b", 1, 6), ("c", 1, 6), ("d", 2, 1):
        exif = Image.Exif()
        exif[274] = tag
        Image.open(f"plies/ply{source}.png").save(f"{name}.jpg", exif=exif, quality=95)
    found = rows("inspect a.jpg b.jpg d.jpg --target 90")
    assert [row["status"] for row in found] == ["uncertain", "uncertain", "fail"]
    assert "1 in a.jpg and 6 in b.jpg" in found[1]["message"]
    assert [row["status"] for row in rows("inspect b.jpg c.jpg --target 90")] == ["pass"] * 2


def test_synth_replaces_only_its_own_set_and_only_if_told():
    line = "synth set --kind normal --size 32"
    assert fiber(f"{line} --count 3").exit_code == 0
    save(Path("set/pictures/normal/mine.png"), ply(0))
    assert fiber(f"{line} --count 2").exit_code == 2
    assert fiber(f"{line} --count 2 --overwrite --from set/pictures").exit_code == 2
    assert fiber(f"{line} --count 2 --overwrite").exit_code == 0
    stems = sorted(path.stem for path in Path("set/pictures").rglob("*.png"))
    assert stems == ["00000", "00001", "mine"]


def test_a_recorded_command_holds_no_paths(tmp_path):
    recipe = networks.Recipe(data=f"{tmp_path}/photos/", start=f"{tmp_path}/old.safetensors")
    assert "--start old.safetensors --data photos --" in recipe.command("new.safetensors")
