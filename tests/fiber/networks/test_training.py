import os
import shlex
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

import baselines
import fiber
from fiber import scenes
from fiber._commands import app
from fiber.networks import Config, Recipe, _training, train
from fiber.networks._examples import Batches, Source, posed, sources
from fiber.networks._losses import _judge_loss, loss
from fiber.networks._models import build
from fiber.networks._storage import read, write
from fiber.networks._wide import make_ply
from houghkit.angles import difference

TINY = Recipe(width=2, steps=4, batch=2, validation=2)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "net.safetensors"


@pytest.fixture(autouse=True)
def _validate_at_every_step(monkeypatch, request):
    if "learns" not in request.node.name:
        monkeypatch.setattr(_training, "LEAST_INTERVAL", 1)


def same_weights(first, second):
    first, second = load_file(first), load_file(second)
    return all(torch.equal(first[name], second[name]) for name in first)


def test_a_network_learns_from_angles(out):
    recipe = Recipe("norm_dhn", scenes="normal", width=8, steps=60, batch=4, validation=16)
    history = train(recipe, out)
    assert [row["step"] for row in history] == [25, 50, 60]
    assert history[-1]["median_error"] < 0.3
    assert {path.name for path in out.parent.iterdir()} == {out.name, "net.curves.png"}


def test_the_stored_command_repeats_the_run_and_another_seed_does_not(out, tmp_path, monkeypatch):
    train(TINY, out)
    (command,) = fiber.load_network(weights=out).commands
    (tmp_path / "again").mkdir()
    monkeypatch.chdir(tmp_path / "again")
    result = CliRunner().invoke(app, shlex.split(command)[1:])
    assert result.exit_code == 0 and "step 4: " in result.stderr
    assert same_weights(out, out.name)
    train(replace(TINY, seed=1), out, overwrite=True)
    assert not same_weights(out, out.name)


@pytest.mark.parametrize("last_step", [1, 3])
def test_an_interrupted_run_resumes_to_the_same_weights(out, last_step):
    def stop(row):
        if row["step"] == last_step:
            raise KeyboardInterrupt

    whole, resumed = out.with_name("whole.safetensors"), []
    expected = train(TINY, whole)
    with pytest.raises(KeyboardInterrupt):
        train(TINY, out, report=stop)
    with pytest.raises(ValueError, match="other settings"):
        train(replace(TINY, steps=9), out)
    assert train(TINY, out, report=resumed.append) == expected
    assert resumed[0]["step"] == last_step
    assert same_weights(out, whole)


def test_the_best_weights_are_kept(out, monkeypatch):
    losses, states = iter([3.0, 1.0, 2.0, 4.0]), []

    def validate(model, *_):
        states.append(model.log_gain.item())
        return {"loss": next(losses)}

    monkeypatch.setattr(_training, "_validate", validate)
    train(TINY, out)
    assert load_file(out)["log_gain"].item() == states[1] != states[-1]


def test_the_paper_preset_is_section_4_1_2():
    for kind, steps in ("normal", 500), ("longline", 500), ("background", 1000):
        recipe = Recipe(preset="paper", scenes=kind).completed()
        assert (recipe.steps, recipe.batch, recipe.rate) == (steps, 64, 1e-3)
    assert recipe.config() == Config("attnorm_dhn", "paper", 64, 2**0.5)


def test_the_paper_loss_is_equation_8_on_the_mean_over_rho():
    config = Config("dhn", "paper", 2)
    batch = Batches(Source("normal", config, (0,)), 1, range(1))[0]
    model = build(config)
    output = model(batch.picture)
    odds, label = output.space[0].mean(1), torch.zeros(180)
    label[round(90 - batch.angle.item()) % 180] = 1
    expected = -(label * odds.log() + (1 - label) * (1 - odds).log()).sum()
    judging = _judge_loss(output.reading, batch.angle, torch.tensor([True]))
    judging.backward()  # it trains the judge, and none of the paper's layers
    reached = {name.split(".")[0] for name, p in model.named_parameters() if p.grad is not None}
    assert reached == {"judge"}
    torch.testing.assert_close(loss(output, batch, "paper") - judging, expected, rtol=1e-4, atol=0)


def test_one_step_at_paper_size_moves_every_layer(out):
    (row,) = train(Recipe(preset="paper", scenes="background", steps=1, batch=1, validation=1), out)
    torch.manual_seed(0)
    first, after = build(Config(layout="paper", width=64)).state_dict(), load_file(out)
    assert np.isfinite(row["loss"]) and after["log_gain"] == 0
    for name in (name for name in first if first[name].ndim == 4):
        # Adam's first step has the length of its rate.
        assert (after[name] - first[name]).abs().max() == pytest.approx(1e-3, rel=0.02)


def test_each_pose_has_its_own_angle():
    example, _ = Source("normal", Config(), (0,))(0)
    for pose in range(8):
        picture, angle, _ = posed(example, pose)
        assert abs(difference(baselines.estimate(picture[0], "fft").angle, angle)) < 1


def test_processes_share_out_the_same_batch():
    source = Source("mixed", Config("dhn"), (0,))
    whole, second = (Batches(source, 4, slots)[500] for slots in (range(4), range(1, 4, 2)))
    assert torch.equal(whole.picture[1::2], second.picture)


def test_fine_tuning_on_a_folder_never_uses_its_masks(out, tmp_path):
    folder, blind = tmp_path / "photos", tmp_path / "blind.safetensors"
    scenes.write_dataset(folder, "background", count=5, size=(220, 300))
    recipe = Recipe(start="attnorm_dhn", data=str(folder), steps=2, batch=2)
    train(recipe, out)
    rows = (f"{s.file.relative_to(folder)};{s.angle}" for s in scenes.read_dataset(folder))
    (folder / "labels.csv").write_text("\n".join(["File;Angle", *rows]))
    train(recipe, blind)
    assert same_weights(out, blind)
    *before, last = fiber.load_network(weights=out).commands
    assert before == fiber.load_network().commands and "--start attnorm_dhn" in last
    with pytest.raises(ValueError, match="unet learns from masks"):
        train(replace(recipe, start="unet"), tmp_path / "unet.safetensors")


@pytest.mark.parametrize(
    ("options", "each"), [({"start": "dhn"}, 3), ({}, 6), ({"start": "dhn", "replay": 1 / 3}, 4)]
)
def test_fine_tuning_replays_scenes_and_shows_every_photograph_alike(tmp_path, options, each):
    scenes.write_dataset(tmp_path, "normal", count=3, size=32)
    recipe = Recipe(data=str(tmp_path), **options).completed()
    training, validation, _ = sources(recipe, Config("dhn"))
    shown = [training(number)[0].angle for number in range(12)]
    assert [shown.count(np.float32(s.angle)) for s in training.pictures] == [each] * 2
    assert validation(1)[0].angle == np.float32(validation.pictures[0].angle)


def test_a_checkpoint_that_names_no_replay_resumes(out):
    def stop(row):
        if row["step"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(TINY, out, report=stop)
    tensors, facts = read(f"{out}.checkpoint", "a checkpoint")
    del facts["recipe"]["replay"]
    write(f"{out}.checkpoint", "a checkpoint", tensors, **facts)
    resumed = []
    train(TINY, out, report=resumed.append)
    assert [row["step"] for row in resumed] == [3, 4]


def test_training_leaves_the_callers_random_numbers_alone(out, monkeypatch):
    reseeded, before = [], torch.get_rng_state()
    monkeypatch.setattr(torch.cuda, "manual_seed_all", reseeded.append)
    train(replace(TINY, steps=1), out)
    assert reseeded == [] and torch.equal(torch.get_rng_state(), before)


def test_the_unet_trains_on_masks_with_a_worker_as_without(out):
    recipe, other = replace(TINY, model="unet", scenes="background"), out.with_name("other")
    assert "iou" in train(recipe, out)[-1]
    train(recipe, other, workers=1)
    assert same_weights(out, other)


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--model vgg", 2, "unknown network"),
        ("--steps 0", 2, "steps must be"),
        ("--rate nan", 2, "rate must be"),
        ("--replay 0.5", 2, "give both"),
        ("--start dhn --model unet", 3, "leave out what differs"),
        ("--data nowhere", 3, "nowhere"),
        ("--device tpu", 3, "no device"),
        ("", 3, "--overwrite"),
    ],
)
def test_the_command_names_the_cause_and_loses_nothing(out, flags, status, cause):
    out.write_text("earlier work")
    result = CliRunner().invoke(app, ["train", str(out), *flags.split()])
    assert result.exit_code == status and cause in result.stderr
    assert [path.read_text() for path in out.parent.iterdir()] == ["earlier work"]


WORKER = """
import os, sys
from fiber.networks import Recipe, _training, train

build, models = _training.build, []
_training.build = lambda config: models.append(build(config)) or models[0]
train(Recipe(width=2, steps=2, batch=2, validation=2), sys.argv[1], device="cpu")
print(os.environ["RANK"], sum(p.double().sum().item() for p in models[0].parameters()), flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_under_torchrun_train_one_model(out, tmp_path, monkeypatch):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    script = tmp_path / "worker.py"
    script.write_text(WORKER)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    done = subprocess.run(
        [*launch, "--master-addr=127.0.0.1", f"--master-port={port}", script, out],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    sums = dict(line.split() for line in done.stdout.splitlines())
    saved = fiber.load_network(weights=out).model.parameters()
    assert sums["0"] == sums["1"]
    assert float(sums["0"]) == pytest.approx(sum(p.double().sum().item() for p in saved))
    monkeypatch.undo()  # validate as the two did
    train(Recipe(width=2, steps=2, batch=2, validation=2), tmp_path / "alone")
    torch.testing.assert_close(load_file(out), load_file(tmp_path / "alone"), rtol=1e-3, atol=1e-4)


def test_a_damaged_picture_is_named_even_from_a_worker(out, tmp_path):
    scenes.write_dataset(tmp_path / "set", "normal", count=8, size=32, splits=True)
    for sample in scenes.read_dataset(tmp_path / "set", split="train"):
        sample.file.write_text("not a picture")
    with pytest.raises((ValueError, OSError), match=r"^[^\n]*\.png is no picture[^\n]*$"):
        train(replace(TINY, data=str(tmp_path / "set")), out, workers=1)


def test_the_stitched_stream_asks_for_stitches(monkeypatch):
    asked, make = [], scenes.make_scene
    monkeypatch.setattr(scenes, "make_scene", lambda *a, **k: asked.append(k) or make(*a, **k))
    for name, expected in ("mixed", False), ("stitched", True):
        Batches(Source(name, Config("dhn"), (0,)), 12, range(12))[0]
        assert any(options.get("stitched") for options in asked) == expected


def test_the_wide_stream_repeats_and_has_edges_and_bare_tiles():
    source = Source("wide", Config("unet"), (0,))
    made = [source(number)[0] for number in range(30)]
    np.testing.assert_array_equal(made[7].picture, source(7)[0].picture)
    assert all(np.isfinite(example.picture).all() for example in made)
    assert all(np.isnan(example.angle) != example.ply.any() for example in made)
    assert sum(0 < example.ply.mean() < 1 for example in made) >= 15
    assert any(np.isnan(example.angle) for example in made)


def test_a_wide_ply_runs_at_its_angle_where_its_mask_says():
    angles = np.arange(12) * 15.3
    made = [make_ply(np.random.default_rng(i), a, straight=True) for i, a in enumerate(angles)]
    found = [baselines.estimate(picture, "fft", mask=ply).angle for picture, ply in made]
    assert np.sum(np.abs(difference(found, angles)) < 2) >= 9  # lines and stitches mislead it
