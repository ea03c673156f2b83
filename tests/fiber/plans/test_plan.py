import unicodedata

import pytest

from fiber import inspect


@pytest.fixture
def folder(tmp_path):
    for name in "ply1.png", "ply2.png", "ply10.png":
        (tmp_path / name).touch()
    return tmp_path


def matched(folder, text, paths=None):
    (folder / "plan.csv").write_text(text, encoding="utf-8")
    return inspect(folder if paths is None else paths, plan=folder / "plan.csv").plies


def test_a_layup_meets_the_pictures_in_natural_order(folder):
    plies = inspect(sorted(folder.iterdir()), layup="[0/45/(0/90)f]").plies
    assert [(ply.file.stem, ply.number, ply.targets) for ply in plies] == [
        ("ply1", 1, (0,)),
        ("ply10", 3, (0, 90)),
        ("ply2", 2, (45,)),
    ]


def test_a_wrong_count_is_an_error_before_any_verdict(folder):
    with pytest.raises(ValueError, match="4 plies, but there are 3 pictures"):
        inspect(folder, layup="[0/90]s")
    with pytest.raises(ValueError, match="given twice"):
        inspect([folder, folder / "ply2.png"], layup="[0/90]s")
    with pytest.raises(ValueError, match="only one"):
        inspect(folder, layup="0_3", target=0)


@pytest.mark.parametrize(
    "text",
    [
        'file,target,tolerance,roi\nply1.png,22.5,1.5,"1,2,30,40"\nply2.png,-45\nply10.png,0/90',
        "Skin\n\nFILE;Target;Tolerance;ROI\nPLY1.PNG;22,5°;±1,5°;1 2 30 40\nply2;−45°\n"
        ".\\ply10.png;(0/90)f",
        "Target 1\tTarget 2\tFile\tTol\tRoi\n22.5\t\tply1.png\t+/-1.5\t(1;2;30;40)\n"
        "135\t\tply2.png\n0\t90\tply10.png",
    ],
)
def test_a_plan_reads_alike_however_it_is_typed(folder, text):
    plies = matched(folder, text)
    assert [(p.file.name, p.number, p.targets, p.tolerance, p.roi) for p in plies] == [
        ("ply1.png", 1, (22.5,), 1.5, (1, 2, 30, 40)),
        ("ply2.png", 2, (135,), 3, None),
        ("ply10.png", 3, (0, 90), 3, None),
    ]


@pytest.mark.parametrize(
    "cloth", ["±45", "+-45", "+/-45°", "45/-45", "45, 135", "45 135", "(±45)f"]
)
def test_both_targets_of_cloth(folder, cloth):
    assert matched(folder, f"file;target\nply1.png;{cloth}")[0].targets == (45, 135)


def test_nothing_is_skipped(folder):
    matched(folder, "ply,file,target,mask\n7,ply2.png,0,ply10.png\n8,ply3.png,0,")
    rows = list(inspect(folder, plan=folder / "plan.csv"))
    assert [(row.ply, row.status) for row in rows] == [(None, "error"), (7, "error"), (8, "error")]
    assert rows[0].message == "this picture is not in the plan"
    assert rows[2].message == "this planned ply has no picture"


def test_a_plan_alone_names_the_pictures(folder):
    assert [p.file for p in matched(folder, "file,target\nply2.png,0", ())] == [folder / "ply2.png"]


def test_a_name_matches_in_any_folder_unless_it_is_ambiguous(folder):
    files = [folder / day / unicodedata.normalize("NFD", "pli_é.png") for day in "ab"]
    assert matched(folder, "file,target\npli_é.png,0", files[:1])[0].targets == (0,)
    plies = matched(folder, "file,target\nb/pli_é.png,0", files)
    assert [ply.targets for ply in plies] == [(), (0,)]
    with pytest.raises(ValueError, match=r"line 2: .* could be"):
        matched(folder, "file,target\npli_é.png,0", files)


def test_one_picture_may_hold_two_regions(folder):
    plies = matched(
        folder, "file;target;roi\nply1;0;0,0,9,9\nply1;90;9,0,9,9", [folder / "ply1.png"]
    )
    assert [(ply.number, ply.roi[0]) for ply in plies] == [(1, 0), (2, 9)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("ply1.png;0\nPly1.png;90", "line 3: Ply1.png is also on line 2"),
        ("ply1.png;0,90", "line 2: '0,90' could be one angle or two"),
        ("ply1.png;about 45", "line 2: 'about 45' is not an angle"),
        ("ply1.png;(45)", "not an angle"),
        ("ply1.png;45-", "not an angle"),
        ("ply1.png;0;-3", "line 2: the tolerance"),
        ("ply1.png;0;3;1,2,3", "line 2: the region"),
    ],
)
def test_a_doubtful_row_is_refused_with_its_line(folder, rows, cause):
    with pytest.raises(ValueError, match=cause):
        matched(folder, f"file;target;tolerance;roi\n{rows}")
