"""Text and angles as people type them."""

import re
import unicodedata

FULL_TURN = 360.0
DEGREES = r"(?:°|\b(?:deg(?:rees?)?|grad)\b|(?<=\d)deg(?:rees?)?\b)"

_NUMBER = re.compile(r"[+-]? ?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[+-]?[0-9]{1,3})?")
_LOOKALIKES = str.maketrans("−–—‐‑º˚", "-----°°")


def plain(text: str) -> str:
    """Typed text in one spelling: lower case, ASCII minus, digits and spaces."""
    text = unicodedata.normalize("NFKC", text.translate(_LOOKALIKES))
    return " ".join(text.casefold().split())


def parse_degrees(text: str) -> float:
    """Read an angle as it is typed: ``45``, ``+45°``, ``−22,5``, ``30 deg``."""
    # A spreadsheet needs the apostrophe to keep "+45" from becoming a formula.
    number = re.sub(rf" ?{DEGREES}$", "", plain(text).removeprefix("'"))
    if not _NUMBER.fullmatch(number):
        raise ValueError(f"{text!r} is not an angle in degrees, such as 45 or -22.5")
    degrees = float(number.replace(",", ".").replace(" ", ""))
    if abs(degrees) > FULL_TURN:
        raise ValueError(f"{text!r} is more than a full turn of {FULL_TURN:g}°")
    return degrees


def parse_tolerance(text: str) -> float:
    """Read an angle that may have ``±`` or ``+/-`` before it."""
    return parse_degrees(re.sub(r"^ *'?(±|\+/?-)", "", text))
