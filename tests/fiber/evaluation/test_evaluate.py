import csv
import io
import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import baselines
import fiber
from fiber import scenes
from fiber._commands import app
from fiber._evaluation.metrics import score_angles, score_masks
from houghkit._support.files import write_image

classes = st.sampled_from([0, 1, 2, 90, 178, 179])


@given(st.lists(st.tuples(classes, st.none() | classes), min_size=1, max_size=30))
def test_scores_follow_the_papers_equations(pairs):
    f1 = []
    for label in {truth for truth, _ in pairs}:
        hits = pairs.count((label, label))
        precision = hits / max(1, sum(answer == label for _, answer in pairs))
        recall = hits / sum(truth == label for truth, _ in pairs)
        f1.append(2 * precision * recall / (precision + recall) if hits else 0)
    errors = [
        math.degrees(math.acos(abs(math.cos(math.radians(answer - truth)))))
        for truth, answer in pairs
        if answer is not None
    ] or [math.nan]
    scores = score_angles(*np.array(pairs, float).T)
    assert scores["f1"] == pytest.approx(np.mean(f1))
    assert scores["mae"] == pytest.approx(np.mean(errors), nan_ok=True)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))), nan_ok=True)
    assert scores["refused"] == pytest.approx(np.mean([answer is None for _, answer in pairs]))


def test_scores_between_the_degrees_across_the_seam():
    nan = math.nan
    scores = score_angles(
        truth=[0, 10, 20, 30, nan, nan],
        angles=[179.8, 10.4, 23, nan, nan, 50],
        uncertainties=[0.15, 0.1, 2, nan, nan, 9],
    )
    assert scores == pytest.approx(
        {
            "f1": 1 / 2,
            "mae": 1,
            "rmse": math.sqrt(3),
            "fine_mae": 1.2,
            "median": 0.4,
            "above_2": 1 / 3,
            "refused": 1 / 4,
            "invented": 1 / 2,
            "coverage": 2 / 3,
            "uncertainty": 0.15,
        }
    )


def test_mask_scores():
    truth, found = np.array([[1, 1, 0, 0, 0]], bool), np.array([[0, 1, 1, 0, 0]], bool)
    assert score_masks(truth, found) == pytest.approx((1 / 3, 3 / 5))
    assert score_masks(truth & False, found & False) == (1, 1)


def test_own_functions_are_scored_by_kind_and_either_family_of_a_cloth_is_right(tmp_path):
    for level in 10, 20, 30:
        write_image(tmp_path / f"{level}.png", np.full((16, 16), level, np.uint8))
    (tmp_path / "labels.csv").write_text(
        "file,angle,kind,weft angle\n10.png,11,tape,\n20.png,110,cloth,20.5\n30.png,30,tape,\n"
    )

    def brightness(picture):
        return picture.mean()

    scores = fiber.evaluate(tmp_path, [brightness, lambda _: baselines.Orientation.none()])
    assert [(s.kind, s.n, s.refused) for s in scores] == [
        ("tape", 2, 0),
        ("tape", 2, 1),
        ("cloth", 1, 0),
        ("cloth", 1, 1),
    ]
    assert (scores[0].method, scores[0].fine_mae, scores[2].fine_mae) == ("brightness", 0.5, 0.5)
    assert scores[1].f1 == 0
    assert np.isnan([scores[1].mae, scores[0].iou, scores[0].coverage]).all()


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    result = run("synth", folder, "--kind", "Normal,background", "--count", 8, "--splits",
                 "--size", "220x180", "--whole-degrees")  # fmt: skip
    assert (result.exit_code, result.stdout) == (0, "")
    assert scenes.read_dataset(folder)[0].read()[0].shape == (180, 220)
    return folder


def test_a_network_that_only_segments_gets_only_mask_scores(dataset, monkeypatch):
    everything = SimpleNamespace(
        measures=False, segments=True, segment=lambda picture: np.ones(picture.shape, bool)
    )
    monkeypatch.setattr("fiber.networks.load_network", lambda *_, **__: everything)
    scores = fiber.evaluate(dataset, "unet", weights="own.safetensors")
    assert [score.method for score in scores] == 2 * ["unet", "own.safetensors"]
    assert scores[0].iou == 1
    assert 0.2 < scores[2].iou == pytest.approx(scores[2].accuracy)
    assert np.isnan([[score.f1, score.refused, score.invented] for score in scores]).all()


def test_the_command_scores_the_test_split_and_the_masks(dataset):
    result = run(
        "evaluate", dataset, "--method", "robust_hough", "--method", "fft", "--format", "jsonl"
    )
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["kind"], row["method"], row["n"]) for row in rows] == [
        (kind, method, 3) for kind in ("normal", "background") for method in ("robust_hough", "fft")
    ]
    assert (rows[0]["f1"], rows[0]["mae"], rows[1]["iou"]) == (1, 0, None)
    assert 0.3 < rows[2]["iou"] <= rows[2]["accuracy"]
    assert "split test" in result.stderr


def test_the_command_scores_every_baseline_on_every_split(dataset):
    result = run("evaluate", dataset, "--method", "baselines", "--split", "all", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["method"] for row in rows] == 2 * list(baselines.METHODS)
    assert {row["n"] for row in rows} == {"8"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "{}", "--method", "guess"], "choose from canny_hough"),
        (["evaluate", "{}", "--split", "spare"], "must be train, val or test"),
        (["evaluate", "{}/masks"], "has no labels.csv"),
        (["synth", "{}"], "not an empty folder"),
        (["synth", "{}/new", "--size", "large"], "not a size"),
        (["synth", "{}/new", "--kind", "felt"], "choose from normal"),
    ],
)
def test_wrong_usage_names_its_cause(dataset, arguments, cause):
    result = run(*(argument.format(dataset) for argument in arguments))
    assert result.exit_code == 2
    assert cause in result.stderr
