"""Checks of the numbers and names that users pass."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, TypeVar

Number = TypeVar("Number", int, float)


def check_range(name: str, value: Any, least: Number, most: Number) -> Number:
    """Return `value` in the type of `least`, if it is in range. An int asks for an integer."""
    kind, noun = (Integral, "an integer") if isinstance(least, int) else (Real, "a number")
    is_of_kind = isinstance(value, kind) and not isinstance(value, bool)
    if not (is_of_kind and least <= value <= most):
        span = f"{least} to {most}" if kind is Integral else f"{least:g} to {most:g}"
        raise ValueError(f"{name} must be {noun} from {span}, got {value!r}")
    return type(least)(value)


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    """Refuse a value that is not among the choices."""
    if value not in (choices := tuple(choices)):
        raise ValueError(f"unknown {name} {value!r}: choose from {', '.join(choices)}")
