"""Weights and checkpoints as safetensors files that describe themselves."""

import json
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from houghkit._support.files import written_whole

from ._config import Config
from ._models import Model, build

FORMAT_VERSION = 1
MAX_FILE_BYTES = 4 << 30  # the checkpoint of the widest network is half of this
_KEY = "houghkit"


def shipped(name: str) -> Path:
    """Return the file of a network that comes with the package."""
    return Path(__file__).with_name("weights") / f"{name}.safetensors"


def write(
    path: str | os.PathLike[str], kind: str, tensors: Mapping[str, Tensor], **facts: Any
) -> None:
    """Write tensors, and `facts` as JSON, whole or not at all."""
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    facts = {"format": kind, "version": FORMAT_VERSION, **facts}
    facts["crc32"] = _checksum(tensors, facts)
    with written_whole(path) as draft:
        draft.write_bytes(save(tensors, {_KEY: json.dumps(facts)}))


def read(path: str | os.PathLike[str], kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return what `write` wrote; refuse a file of another kind, or a damaged one."""
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB")
    if not Path(path).is_file():
        raise ValueError(f"{path} is not a file")
    try:
        with safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {}).get(_KEY, "{}"))
            if not isinstance(facts, dict) or facts.get("format") != kind:
                raise ValueError(f"{path} does not hold {kind} from `fiber train`")
            if facts.get("version") != FORMAT_VERSION:
                raise ValueError(
                    f"{path} has format version {facts.get('version')!r}, but this release "
                    f"reads version {FORMAT_VERSION}: upgrade houghkit"
                )
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
    except (SafetensorError, json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or not a safetensors file ({error})") from None
    if facts.pop("crc32", None) != _checksum(tensors, facts):
        raise ValueError(f"{path} is damaged: its contents do not match their checksum")
    return tensors, facts


def _checksum(tensors: Mapping[str, Tensor], facts: Mapping[str, Any]) -> int:
    checksum = zlib.crc32(json.dumps(facts).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, checksum)
    return checksum


def save_weights(
    path: str | os.PathLike[str],
    config: Config,
    state: Mapping[str, Tensor],
    commands: Sequence[str],
) -> None:
    """Write a network's state with its configuration and the commands that trained it."""
    write(path, "network weights", state, config=asdict(config), commands=list(commands))


def load_weights(path: str | os.PathLike[str]) -> tuple[Model, list[str]]:
    """Return the network in a file, and the commands that trained it."""
    state, facts = read(path, "network weights")
    try:
        config = Config(**facts["config"])
        commands = [str(command) for command in facts["commands"]]
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} has a damaged configuration: {error}") from None
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
        model = build(config)
    if _outline(state) != _outline(model.state_dict()):
        raise ValueError(f"{path} is damaged: its tensors are not those of its {config.name}")
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise ValueError(f"{path} is damaged: its weights hold NaN or infinity")
    model.load_state_dict(state)
    return model, commands


def _outline(state: Mapping[str, Tensor]) -> dict[str, Any]:
    return {name: (tensor.shape, tensor.dtype) for name, tensor in state.items()}
