import hashlib
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.figure import Figure

import houghkit
from fiber import inspect, inspect_image, overall, plot_ply, plot_profile, write_report
from tests.fiber.plies import laminate, ply, save


class Page(HTMLParser):
    def __init__(self, rows, folder):
        super().__init__()
        self.tags, self.text = [], ""
        write_report(rows, folder / "report.html")
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += re.sub(r"\s+", " ", data)

    def find(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def test_the_page_is_complete_and_needs_no_other_file(tmp_path):
    files = laminate(tmp_path, [0, 45, 45])
    page = Page(inspect(files[::-1], layup="[0/±45]"), tmp_path)
    assert "FAIL Of 3 plies: 1 failed, 2 passed." in page.text
    checksums = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    assert re.findall(r"SHA-256 (\w{64})", page.text) == checksums
    for words in "[0/±45]", houghkit.__version__, "Clear film", "foreign objects", "Signature":
        assert words in page.text
    links = [a[key] for _, a in page.tags for key in ("src", "href") if key in a]
    assert sorted(link[:4] for link in links) == ["#ply"] * 3 + ["data"] * 3
    lines = [line for line in page.find("polyline") if line["class"] in ("measured", "planned")]
    ends = np.array([re.split("[, ]", line["points"]) for line in lines[-2:]], float)
    drawn = np.degrees(np.arctan2(ends[:, 1] - ends[:, 3], ends[:, 2] - ends[:, 0]))
    assert drawn == pytest.approx([45, 135], abs=0.3)


def test_names_stay_text(tmp_path):
    name = '<script>"&{{ 7 }}.png'
    page = Page(inspect(save(tmp_path / name, ply(0))), tmp_path)
    assert name in page.text
    assert not page.find("script")
    assert "MEASURED, NOT JUDGED" in page.text


def test_a_missing_or_changed_picture_is_marked(tmp_path):
    files = laminate(tmp_path, [0, 0])
    rows = list(inspect([*files, tmp_path / "absent.png"], target=0))
    save(files[0], ply(90, (64, 64)))
    page = Page(rows, tmp_path)
    assert "NOT CONFIRMED" in page.text
    assert "has changed since it was measured" in page.text
    assert len(page.find("img")) == 1


def test_spent_rows_are_refused(tmp_path):
    with pytest.raises(ValueError, match="only once"):
        write_report(iter([]), tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


def test_the_plots_draw_on_the_given_axes_through_the_rosette():
    picture = ply(30)
    rows = inspect_image(picture, target=70, zero=90, clockwise=True)
    left, right = Figure().subplots(1, 2)
    assert plot_ply(picture, rows, left) is left
    for line, angle in zip(left.lines, [30, 20], strict=True):
        dx, dy = np.diff(line.get_xydata(), axis=0)[0]
        assert np.degrees(np.arctan2(-dy, dx)) == pytest.approx(angle, abs=0.2)
    assert plot_profile(rows[0], right).lines[0].get_ydata().argmax() == pytest.approx(60, abs=4)


def test_angles_are_written_as_drawings_do(tmp_path):
    page = Page(inspect(laminate(tmp_path, [179.5, 135, 90]), layup="[0/-45/90]"), tmp_path)
    assert re.search(r"0° ± 3°−0\.\d\d°", page.text) and "−45° ± 3°−4" in page.text
    assert "+90° ± 3°" in page.text and not re.search(r"1[37]\d(\.\d+)?°", page.text)


def test_a_ply_has_the_worst_of_its_pictures(tmp_path):
    laminate(tmp_path, [0, 20, 45, 45])
    (plan := tmp_path / "plan.csv").write_text(
        "ply,file,target\nA,ply1.png,0\nA,ply2.png,0\nB,ply3.png,45\nB,ply4.png,45\n"
    )
    assert "FAIL Of 2 plies: 1 failed, 1 passed." in Page(inspect(plan=plan), tmp_path).text
    rows = list(inspect(plan=plan, accept={"a": "<b>trimmed off"}))
    assert [bool(row.accepted) for row in rows] == [False, True, False, False]
    text = Page(rows, tmp_path).text
    assert "Of 2 plies: 1 accepted, 1 passed." in text and "<b>trimmed off" in text
    assert overall(rows) == "uncertain"


def test_each_of_several_cameras_is_compared_with_itself(tmp_path):
    for file in laminate(tmp_path, [0, 0]):
        file.with_stem(f"{file.stem}b").write_bytes(file.read_bytes())
    (plan := tmp_path / "plan.csv").write_text(
        "ply,file,target\n1,ply1.png,0\n1,ply2.png,0\n2,ply1b.png,0\n2,ply2b.png,0\n"
    )
    assert [row.reason for row in inspect(plan=plan)] == ["", "", "no_new_ply", "no_new_ply"]


def test_a_long_name_takes_a_line_of_its_own(tmp_path):
    names = "short.png", "Wing skin 0042, ply 3, after the second debulk.png"
    page = Page(inspect([save(tmp_path / name, ply(0)) for name in names]), tmp_path)
    assert ["title" in row.get("class", "") for row in page.find("tr")][-2:] == [True, False]
    assert [cell["colspan"] for cell in page.find("td") if "colspan" in cell][-2:] == ["6", "2"]
