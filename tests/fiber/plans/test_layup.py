import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fiber import parse_layup
from fiber._plans.layup import MAX_PLIES

QUASI = [0, 45, 135, 90]
CENTRED = [0, 45, 90, 45, 0]


@pytest.mark.parametrize(
    ("code", "plies"),
    [
        ("[0/±45/90]2s", QUASI * 2 + QUASI[::-1] * 2),
        ("[0/±45/90]₂ₛ", QUASI * 2 + QUASI[::-1] * 2),
        (r"[0/\pm45/90]_{2S}", QUASI * 2 + QUASI[::-1] * 2),
        ("[0/±45/90]s2", (QUASI + QUASI[::-1]) * 2),
        ("[0/+-45/90]T", QUASI),
        ("0/+/-45/90", QUASI),
        (" [ 0° / +45º / −45 deg / 90⁰ ] ", QUASI),
        ("[0, 45, -45, 90]", QUASI),
        ("[0,45,–45,90]", QUASI),
        ("0 45 -45 90", QUASI),
        ("［０／±４５／９０］", QUASI),
        ("[∓45/-+30]", [135, 45, 150, 30]),
        ("[0_2/90₃/45x2]", [0, 0, 90, 90, 90, 45, 45]),
        ("[0₁₂]", [0] * 12),
        ("[±45_2]", [45, 135, 45, 135]),
        ("(0/90)3", [0, 90] * 3),
        ("[(0/90)_2/[45/0]s] s", [0, 90, 0, 90, 45, 0, 0, 45, 45, 0, 0, 45, 90, 0, 90, 0]),
        ("[0/45/9\u03050\u0305]s", CENTRED),
        ("[0/45/90\u0304]s", CENTRED),
        ("[0/45/90¯]s", CENTRED),
        ("[0/45/90‾]S", CENTRED),
        ("[0/45/90]s\u0304", CENTRED),
        (r"[0/45/90\]s", CENTRED),
        (r"[0/45/\overline{90}]_s", CENTRED),
        ("[0\u0305]s", [0]),
        ("[22.5/-22,5]", [22.5, 157.5]),
        ("(0/90)f", [(0, 90)]),
        ("[(±45)F/0/(0,90)_f2]", [(45, 135), 0, (0, 90), (0, 90)]),
        ("[45f/0]s", [(45, 135), 0, 0, (45, 135)]),
        *(
            (f"[0/45/{half}]s", CENTRED)
            for half in [
                "90_{1/2}",
                "(90)1/2",
                "90½",
                "90_1/2",
                "90₁/₂",
                "90_0.5",
                "90 1/2",
                "90(1/2)",
            ]
        ),
        ("[0/22½]s", [0, 22.5, 22.5, 0]),
        *(
            (code, [0, 90, 90, 0])
            for code in ["[0/90]sym", "{0/90}s", "[0/90] Symm.", "[0/90]_{sym}"]
        ),
        ("[0(2)/90]s", [0, 0, 90, 90, 0, 0]),
        ("[(±45)w/0]s", [(45, 135), 0, 0, (45, 135)]),
        ("[(15,75)f/0]", [(15, 75), 0]),
        ("[0,5,10,75]", [0, 5, 10, 75]),
        ("[0C/45G]s", [0, 45, 45, 0]),
        ("[0_2^{C}/(±45)G/90K_2]", [0, 0, 45, 135, 90, 90]),
        *(
            (f"[45/0/{core}]s", [45, 0, 0, 45])
            for core in ["core", "Core (10 mm)", "C0.5", "core½", r"\overline{core}", "c̅o̅r̅e̅"]
        ),
        ("[45/0/core]s\u0304", [45, 0, 0, 45]),
        ("[45/foam/0]", [45, 0]),
    ],
)
def test_codes_as_engineers_type_them(code, plies):
    assert parse_layup(code) == plies


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("", "expected an angle"),
        ("[0//90]", "after '\\[0/': expected an angle"),
        ("[0/90", "expected '/' or '\\]'"),
        ("[0/90)", "expected '/' or '\\]'"),
        ("[0/45 90]", "between two angles"),
        ("[0/90]q", "the end"),
        ("0/90s", "put brackets"),
        ("[02/90]", "underscore"),
        ("[452]", "underscore"),
        ("[0²]", "below the line"),
        ("[0_0]", "at least 1"),
        ("[0/90\u0305]", "needs an 's'"),
        ("[0\u0305/90]s", "only the last ply"),
        ("(0/45/90)f", "two directions"),
        *(
            (code, "ambiguous")
            for code in ["[0/22,50/45]s", "[±22,5]s", "[45/0,90]", "[0/90_3/2]s"]
        ),
        ("[0/90_{3/2}]s", "expected"),
        ("[0/(±45)1/2]s", "only one ply"),
        ("[0/90_{1/2}]", "needs an 's'"),
        ("[2x45/0]s", "count after the angle"),
        ("[(±45) 90]s", "between two angles"),
        ("[0/45]a", "the end"),
        ("[0CF/45]", "expected"),
        ("[core]s", "no ply"),
        ("[0]" + "9" * 5000, "limit of 10000 plies"),
        ("[0]" + "s" * 64, "limit of 10000 plies"),
        ("[[[0]999]999]999", "limit of 10000 plies"),
        ("(" * 5000 + "0" + ")" * 5000, "nested deeper"),
        ("0/" * 10**5, "longer than"),
        (None, "is text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_code_is_refused_with_the_cause(code, cause):
    with pytest.raises(ValueError, match=cause):
        parse_layup(code)


def bracket(parts, count, symmetric):
    plies = [ply for _, part in parts for ply in part] * count
    code = f"({'/'.join(code for code, _ in parts)}){count}{'s' * symmetric}"
    return code, plies + plies[::-1] * symmetric


laminates = st.recursive(
    st.integers(-90, 90).map(lambda angle: (str(angle), [angle % 180])),
    lambda inner: st.builds(
        bracket, st.lists(inner, min_size=1, max_size=3), st.integers(1, 2), st.booleans()
    ),
    max_leaves=6,
)


@given(laminates)
def test_a_built_code_expands_to_its_plies(laminate):
    code, plies = laminate
    assert parse_layup(code) == plies


@given(st.text() | st.text("[]()//,_00459.+-±∓sTfc½₂\u0305\\{} ", max_size=12))
def test_any_text_gives_plies_or_a_value_error(code):
    with contextlib.suppress(ValueError):
        plies = parse_layup(code)
        assert 1 <= len(plies) <= MAX_PLIES
        assert all(0 <= a < 180 for ply in plies for a in (ply if type(ply) is tuple else [ply]))


@pytest.mark.parametrize("angle", ["22½", "22 1/2", "22-1/2", "22 1⁄2°"])
def test_half_of_45_degrees_is_no_half_ply(angle):
    assert parse_layup(f"[0/{angle}]s") == [0, 22.5, 22.5, 0]


@pytest.mark.parametrize("code", ["0 - 45 - 90", "[0° – 45°]s"])
def test_a_dash_between_plies_is_not_taken_for_a_minus(code):
    with pytest.raises(ValueError, match="dash between two angles is ambiguous"):
        parse_layup(code)
