import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import potato

# Every later release must read this. It accepts Cr above 140.
VERSION_1 = {
    "format": "houghkit-potato-model",
    "version": 1,
    "components": ["Cr"],
    "neurons": [[1.0, -140.5, 8.0]],
    "bias": -4.0,
    "shapes": False,
}
VERSION_2 = VERSION_1 | {"version": 2, "background": [[30, 70, 170]]}
COLOURS = np.array([[[190, 150, 95], [30, 70, 170]]], np.uint8)

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["Cr", "H", "x"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("model") / "model.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_is_read_whole_and_saved_as_version_2(path, encoding):
    path.write_text(json.dumps(VERSION_1), encoding=encoding)
    model = potato.load(path)
    assert potato.classify(COLOURS, model).tolist() == [[True, False]]
    model.save(path)
    assert json.loads(path.read_text()) == VERSION_1 | {"version": 2, "background": []}
    assert potato.load(path) == model


def test_a_trained_model_survives_its_file(path):
    model = potato.train(*potato.make_scene())
    model.save(path)
    assert potato.load(path) == model


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Expecting value"),
        ("[]", "lacks"),
        (json.dumps(VERSION_1 | {"version": 3}), "version is 3"),
        (json.dumps(VERSION_1 | {"version": 2}), "lacks background"),
        (json.dumps(VERSION_2 | {"background": [[0, 0, 256]]}), "0 to 255"),
        (json.dumps(VERSION_1 | {"bias": float("nan")}), "weights must be numbers"),
        (json.dumps(VERSION_1 | {"bias": 10**400}), "weights must be numbers"),
        (json.dumps(VERSION_1 | {"neurons": [[1, 2]]}), "3 numbers"),
        ("[" * 100_000, "recursion"),
        (" " * 2**21, "over the limit"),
    ],
    ids=range(10),
)
def test_a_damaged_file_is_refused_by_name(path, text, cause):
    path.write_text(text)
    with pytest.raises(ValueError, match=rf"model\.json.*{cause}"):
        potato.load(path)


def works_or_is_refused(path):
    try:
        model = potato.load(path)
    except ValueError as error:
        return "no usable potato model" in str(error)
    return potato.classify(COLOURS, model).shape == (1, 2)


@settings(max_examples=200)
@given(st.sampled_from(list(VERSION_2)), json_values)
def test_fuzzed_fields(path, name, value):
    path.write_text(json.dumps(VERSION_2 | {name: value}))
    assert works_or_is_refused(path)


@settings(max_examples=200)
@given(st.integers(0, 140), st.integers(0, 9), st.binary(max_size=4))
def test_fuzzed_bytes(path, start, length, junk):
    data = json.dumps(VERSION_1).encode()
    path.write_bytes(data[:start] + junk + data[start + length :])
    assert works_or_is_refused(path)
