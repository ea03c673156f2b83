import pytest
from hypothesis import given
from hypothesis import strategies as st

from fiber._plans.spelling import parse_degrees
from fiber._plans.tables import read_table


def read(tmp_path, content, **options):
    path = tmp_path / "plan.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    records = read_table(path, ["file", "target"], ["tolerance"], **options).records
    return [(record["file"], record.degrees("target")) for record in records]


@pytest.mark.parametrize(
    "text",
    [
        "file,target\na.png,22.5\nb.png,-45\n",
        "\ufefffile,target\r\na.png,22.5\r\nb.png,-45",
        "file,target\ra.png,22.5\rb.png,-45\r",
        "sep=;\nFile;TARGET\na.png;22,5\nb.png;−45°\n;\n;\n",
        "Wing skin, rev. B\t\n\t\nfile \ttarget (°)\n\tdeg\na.png\t22,5 deg\n\nb.png\t–45º\n",
        '# exported\nTarget_deg, Remarks, File name,\n"22,5", "a, b", a.png,\n -45 ,,b.png,\n',
        "file,target\na.png,2.25E+01\n# the core\nfile,target\nb.png,'-４５\n",
        "image,file,target\nx,a.png,+22.5\ny,b.png,-45.\n",
        "Angle;see the rosette\nPhoto;Orientation [°]\na.png;22,5\nb.png;-45\nTotal:;2\n",
        *(
            "file\ttarget\na.png\t22.5°\nb.png\t-45°\n".encode(e)
            for e in ["cp1252", "utf-16", "utf-32"]
        ),
    ],
)
def test_every_spelling_reads_alike(tmp_path, text):
    assert read(tmp_path, text) == [("a.png", 22.5), ("b.png", -45)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no column 'file' or 'target'"),
        ("file;remark\na.png;1\n", "no column 'target'"),
        ("file,target (rad)\na.png,1\n", "no column 'target'"),
        ("file,target\n", "no rows"),
        ("file,target\na.png,22,5\n", "line 2: more cells than headings"),
        ("file,target\n\na.png,\n", "line 3: target is empty"),
        ("file,target\na.png,nan\n", "line 2: target 'nan' is not an angle"),
        ("file,target\na.png,(45)\n", "is not an angle"),
        ("file,target\na.png,450\n", "full turn"),
        ("file,target,Target\na.png,1,2\n", "2 columns could be 'target'"),
        ("file,target,tolerence\na.png,1,2\n", "call the column 'tolerence' 'tolerance'"),
        ('file,target,note\na.png,1,"wide\nb.png,2,\n', "line 2: a quotation mark is not closed"),
        ("file;target\nä.png;45°\n".encode("cp1252"), "--encoding"),
        ("file,target\na.png,45\n".encode("utf-16-le"), "--encoding"),
        (b"PK\3\4 and no more", "cannot be read as a workbook"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content)


def test_a_named_encoding_is_used(tmp_path):
    content = "file;target\nä.png;45°\n".encode("cp1252")
    assert read(tmp_path, content, encoding="cp1252") == [("ä.png", 45)]


@given(st.floats(-360, 360), st.sampled_from(".,"), st.sampled_from(["", "°", " deg"]))
def test_an_angle_survives_being_typed(angle, point, unit):
    assert parse_degrees(repr(angle).replace(".", point) + unit) == angle
