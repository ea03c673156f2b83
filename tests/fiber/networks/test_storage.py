import json
import subprocess
import sys
from dataclasses import asdict

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

import fiber
from fiber.networks import NAMES, Config
from fiber.networks._models import build
from fiber.networks._storage import save_weights, shipped, write

TINY = Config("dhn", width=2)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "tiny.safetensors"
    save_weights(path, TINY, build(TINY).state_dict(), ["fiber train tiny.safetensors"])
    return path


def test_a_file_brings_its_own_configuration(tiny):
    network = fiber.load_network("unet", weights=tiny, device="cpu")
    assert (network.model.config, network.commands) == (TINY, ["fiber train tiny.safetensors"])
    torch.testing.assert_close(dict(network.model.state_dict()), load_file(tiny), rtol=0, atol=0)


def test_all_five_ship_within_five_megabytes_with_their_commands():
    assert sum(shipped(name).stat().st_size for name in NAMES) < 5e6
    for name in NAMES:
        network = fiber.load_network(name)
        assert network.name == name
        assert f"--model {name} " in network.commands[0]
        assert not any("--data" in command for command in network.commands)


def test_loading_leaves_the_random_numbers_alone(tiny):
    before = torch.get_rng_state()
    fiber.load_network(weights=tiny)
    assert torch.equal(torch.get_rng_state(), before)


@given(where=st.floats(0, 1, exclude_max=True), bits=st.integers(1, 255), cut=st.booleans())
def test_damage_is_refused_or_harmless(tiny, where, bits, cut):
    data, path = bytearray(tiny.read_bytes()), tiny.with_name("damaged.safetensors")
    place = int(where * len(data))
    data[place] ^= bits
    path.write_bytes(data[:place] if cut else data)
    with pytest.raises(ValueError, match=r"damaged\.safetensors"):
        fiber.load_network(weights=path)


@given(
    field=st.sampled_from([*asdict(TINY), "depth"]),
    value=st.none() | st.integers() | st.floats() | st.text() | st.lists(st.integers()),
)
def test_a_strange_configuration_loads_or_is_refused(tiny, field, value):
    path, config = tiny.with_name("strange.safetensors"), asdict(TINY) | {field: value}
    write(path, "network weights", load_file(tiny), config=config, commands=[])
    try:
        assert asdict(fiber.load_network(weights=path).model.config) == config
    except ValueError as error:
        assert "strange.safetensors" in str(error)


def test_foreign_files_are_refused(tmp_path, tiny):
    path, state = tmp_path / "other", load_file(tiny)

    def refused(cause):
        with pytest.raises(ValueError, match=cause):
            fiber.load_network(weights=path)

    torch.save(state, path)
    refused("not a safetensors file")
    save_file(state, path)
    refused("does not hold network weights")
    save_file(state, path, {"houghkit": json.dumps({"format": "network weights", "version": 2})})
    refused("format version 2")
    save_weights(path, Config("unet"), state, [])
    refused("not those of its unet")
    save_weights(path, TINY, state | {"log_gain": torch.tensor(torch.nan)}, [])
    refused("NaN")


def test_wrong_arguments_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        fiber.load_network(weights=tmp_path / "absent")
    with pytest.raises(ValueError, match="not a file"):
        fiber.load_network(weights=tmp_path)
    with pytest.raises(ValueError, match="choose from dhn"):
        fiber.load_network("resnet")
    with pytest.raises(ValueError, match="no device 'cuda:99'"):
        fiber.load_network(device="cuda:99")


def test_without_torch_the_names_import_and_loading_says_what_to_install():
    code = "import sys; sys.modules['torch'] = None; from fiber import networks as n; "
    code += "print(len(n.NAMES)); n.load_network()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "5\n"
    assert 'pip install ".[deep]"' in done.stderr
