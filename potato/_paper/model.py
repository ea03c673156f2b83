"""A trained model and its file."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from houghkit._support.checks import check_range
from houghkit._support.files import written_whole

from .colour import COMPONENTS, component_indices
from .rig import MAX_COLOURS, Colours

FORMAT, VERSION = "houghkit-potato-model", 2
MAX_HIDDEN = 64
MAX_WEIGHT = 1e9  # sums stay finite
MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class Model:
    """A perceptron that tells potato colours from others. `train` and `load` make one.

    Attributes
    ----------
    components : tuple of str
        Its one to three inputs, each from 0 to 255.
    neurons : tuple of tuples
        For each hidden neuron: a weight an input, its bias, and its weight in the output.
    bias : float
        The output neuron's bias.
    shapes : bool
        Whether `segment` keeps only what is shaped like tubers, or cleans up as the paper does.
    history : tuple of float
        The least mean squared error after each iteration of training. It is not saved.
    background : tuple of (R, G, B)
        The commonest colours of its rig. Without any, it takes every picture for its rig's.
    """

    components: tuple[str, ...]
    neurons: tuple[tuple[float, ...], ...] = field(repr=False)
    bias: float = field(repr=False)
    shapes: bool
    history: tuple[float, ...] = field(default=(), compare=False, repr=False)
    background: Colours = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.components, list | tuple):
            raise ValueError("components must be a list of names")
        names = tuple(COMPONENTS[index] for index in component_indices(self.components))
        if not isinstance(self.neurons, list | tuple) or not 1 <= len(self.neurons) <= MAX_HIDDEN:
            raise ValueError(f"neurons must be a list of 1 to {MAX_HIDDEN} rows")
        if any(not isinstance(n, list | tuple) or len(n) != len(names) + 2 for n in self.neurons):
            raise ValueError(f"each neuron must have {len(names) + 2} numbers")
        if not isinstance(self.shapes, bool):
            raise ValueError("shapes must be true or false")
        object.__setattr__(self, "components", names)
        object.__setattr__(self, "neurons", tuple(tuple(map(_weight, n)) for n in self.neurons))
        object.__setattr__(self, "bias", _weight(self.bias))
        object.__setattr__(self, "background", _colours(self.background))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all."""
        stored = {name: value for name, value in asdict(self).items() if name in _STORED}
        text = json.dumps({"format": FORMAT, "version": VERSION, **stored}, indent=1)
        with written_whole(path) as draft:
            draft.write_text(text + "\n", encoding="utf-8")


_STORED = [entry.name for entry in fields(Model) if entry.compare]


def _weight(value: object) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not abs(value) <= MAX_WEIGHT
    ):
        raise ValueError(f"weights must be numbers within ±{MAX_WEIGHT:g}")
    return float(value)


def _colours(rows: object) -> Colours:
    if not isinstance(rows, list | tuple) or len(rows) > MAX_COLOURS:
        raise ValueError(f"background must be a list of at most {MAX_COLOURS} colours")
    if any(not isinstance(row, list | tuple) or len(row) != 3 for row in rows):
        raise ValueError("each colour of the background must have 3 numbers")
    return tuple(tuple(check_range("a colour", level, 0, 255) for level in row) for row in rows)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote.

    Raises
    ------
    OSError
        The file cannot be read.
    ValueError
        It is no model, is damaged, or has a format version that this release does not know.
    """
    with Path(path).open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it is over the limit of {MAX_FILE_BYTES} bytes")
        stored = json.loads(data)
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise ValueError(f'it lacks "format": "{FORMAT}"')
        if stored.get("version") == 1:
            stored["background"] = ()
        elif stored.get("version") != VERSION:
            raise ValueError(f"its format version is {stored.get('version')!r}, not 1 or {VERSION}")
        if missing := [name for name in _STORED if name not in stored]:
            raise ValueError(f"it lacks {', '.join(missing)}")
        return Model(**{name: stored[name] for name in _STORED})
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is no usable potato model: {error}") from None
