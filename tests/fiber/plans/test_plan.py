import unicodedata
from datetime import date

import openpyxl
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


@pytest.mark.parametrize(
    "heading", ["Tol.", "±", "+/- [°]", "± Tolerance", "Allowed deviation", "Max. dev. (deg)"]
)
def test_a_tolerance_under_any_usual_heading(folder, heading):
    assert matched(folder, f"File;Angle;{heading}\nply1.png;45;1")[0].tolerance == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file;target;Abw.\nply1;0;1\nply2;0;2\nply10;0;3", "column 'Abw.' could be"),
        ("file;target;Spec\nply1;0;+2/-1", "column 'Spec' could be"),
        ("file;target;Min;Max\nply1;135;134;136", "column 'Min' could be"),
        ("file;;target\nply1;1,5°;0", "column 2 could be"),
        ("file;target;Note\nply1;0;keep within ±1°", "column 'Note' could be"),
        ("file;target;Note\nply1;0;max 1° off", "column 'Note' could be"),
        *(
            (f"file;target;Range\nply1;0;{ends}", "column 'Range' could be")
            for ends in ["-1..1", "44 to 46", "134°–136°", "-0,5…+0,5"]
        ),
        *(
            (f"{title}\nfile;target\nply1;0", "line 1: .* seems to state")
            for title in ["All plies +/- 1", "Angles within 1.5°", "Max. Abweichung 1°"]
        ),
        ("file;target\nply1;0\nTolerance;1", "line 3: .* seems to state"),
        ("file;target\nply1;0\nMax. dev.:;±1", "line 3: .* seems to state"),
        ("Tolerance ±1°\nfile;target;tol\nply1;0\nply2;0;5", "line 1: .* seems to state"),
        ("file;target;tol;note\nply1;0;;±1°\nply2;0;5", "line 2: .* seems to state"),
        ("Tolerance:;1\nfile;target\nply1;0", "line 1: .* seems to state a tolerance"),
    ],
)
def test_what_could_be_a_limit_is_refused_unless_one_is_given(folder, text, cause):
    with pytest.raises(ValueError, match=cause):
        matched(folder, text)
    assert inspect(folder, plan=folder / "plan.csv", tolerance=2).plies[0].tolerance == 2


def test_other_numbers_are_passed_over(folder):
    text = (
        "Skin [0/±45]s, cure at 120 ±5 °C\n;Seq.;File;Target;t (mm);Tolerance (mm);Gsm;Qty\n"
        "1;1;ply1;0;0,2;2;300;1\n2;1;ply2;0;0,2;2;300;1"
    )
    assert [(ply.tolerance, ply.problem) for ply in matched(folder, text)[:2]] == [(3, "")] * 2


def test_a_ply_book_without_files_meets_the_pictures_in_order(folder):
    text = "Ply;Material;Orientation\nP011;UD;0\nP012;UD;45\n;Foam core;-\nP012a;UD;90\nTotal;;3"
    assert [(p.file.stem, p.number, p.name, p.targets) for p in matched(folder, text)] == [
        ("ply1", 1, "P011", (0,)),
        ("ply2", 2, "P012", (45,)),
        ("ply10", 3, "P012a", (90,)),
    ]
    with pytest.raises(ValueError, match="the plan has 2 plies, but there are 3 pictures"):
        matched(folder, "target\n0\n45")
    with pytest.raises(ValueError, match="line 3: the plies' numbers fall"):
        matched(folder, "ply;target\nP3;0\nP2;45\nP1;90")


def test_names_of_pictures_count_under_any_heading(folder):
    plies = matched(folder, "Bild;Winkel\nply10.png;0\nply2.png;45\nply1.png;90")
    assert [ply.targets for ply in plies] == [(90,), (45,), (0,)]


def workbook(folder, change):
    book = openpyxl.Workbook()
    book.active.append(["Angle", "from the rosette"])
    sheet = book.create_sheet("Plies")
    for row in ["Ply", "Angle", "Tol."], [11, 0, 1.5], ["12a", "±45°"], [13, -22.5, 2]:
        sheet.append(row)
    sheet["Z1048576"].number_format = "0°"
    change(sheet)
    book.save(folder / "plan.xlsx")
    return inspect(folder, plan=folder / "plan.xlsx").plies


def test_a_workbook_with_a_limit_merged_over_two_rows(folder):
    plies = workbook(folder, lambda sheet: sheet.merge_cells("C2:C3"))
    assert [(ply.name, ply.targets, ply.tolerance) for ply in plies] == [
        ("11", (0,), 1.5),
        ("12a", (45, 135), 1.5),
        ("13", (157.5,), 2),
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda sheet: sheet.cell(3, 3, "=C2"), "line 3: '=C2' is not an angle"),
        (lambda sheet: sheet.cell(3, 3, "#REF!"), "line 3: '#REF!' is not an angle"),
        (lambda sheet: sheet.cell(3, 3, date(2020, 5, 1)), "line 3: .* is not an angle"),
        (lambda sheet: sheet.parent.copy_worksheet(sheet), "both 'Plies' and 'Plies Copy'"),
    ],
)
def test_a_doubtful_workbook_is_refused(folder, change, cause):
    with pytest.raises(ValueError, match=cause):
        workbook(folder, change)


def test_a_limit_on_a_sheet_of_notes_is_not_lost(folder):
    def change(sheet):
        del sheet["C1"], sheet["C2"], sheet["C4"]
        sheet.parent.active.append(["Tolerance", 1])

    with pytest.raises(ValueError, match="'Tolerance 1' seems to state a tolerance"):
        workbook(folder, change)


def test_a_ply_beside_the_core_is_no_core(folder):
    with pytest.raises(ValueError, match="line 3: target is empty"):
        matched(folder, "file;target;note\nply1;0\nply2;;on the core")


def test_ply_numbers_that_were_saved_as_floats(folder):
    (first, *_) = matched(folder, "ply,file,target\n7.0,ply1,0")
    assert (first.number, first.name) == (7, "7")


def test_a_row_that_gives_the_limit_is_no_ply(folder):
    (folder / "plan.csv").write_text("ply;target\n1;0\n2;45\n3;90\nGeneral tolerance;1")
    plies = inspect(folder, plan=folder / "plan.csv", tolerance=1).plies
    assert [ply.targets for ply in plies] == [(0,), (45,), (90,)]


def test_remarks_on_other_things_state_no_limit(folder):
    title = "[0/±5/±45]s\nThickness 0.2 ±0.02\nStore at max 5 °C\nTrim within 2 mm"
    plies = matched(folder, f"{title}\nfile;target;tol;cure\nply1;0;;2\nply2;0;1;2")
    assert [ply.tolerance for ply in plies[:2]] == [3, 1]


@pytest.mark.parametrize("heading", ["Ply direction", "Orientation angle", "Fibre Dir.", "θ (°)"])
def test_a_target_under_any_usual_heading(folder, heading):
    assert matched(folder, f"File;{heading}\nply1.png;45")[0].targets == (45,)
