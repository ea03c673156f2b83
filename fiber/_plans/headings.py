"""The headings under which people keep each column."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .spelling import DEGREES, plain

# Beside a column's own name. A later group counts only where no earlier one is found.
_SYNONYMS = {
    "file": ["filename, file name, path, picture, image, photo, photograph, image file, datei"],
    "target": [
        "target angle, planned angle, target1, target 1, nominal angle, target orientation,"
        " nominal orientation, sollwinkel",
        "orientation, ply orientation, fibre orientation, fiber orientation, ply angle, nominal,"
        " orient, orientierung, orientation angle, layup angle, lay-up angle, ply direction",
        "angle, fibre angle, fiber angle, direction, fibre direction, fiber direction, winkel",
        "dir, fibre dir, fiber dir, warp direction, θ, theta, faserrichtung, faserwinkel",
    ],
    "target2": ["target 2, second target"],
    "ply": ["ply no, ply number, ply nr", "layer, layer no, layer number, lage"],
    "ply_name": ["ply id", "name"],
    "angle": ["fibre angle, fiber angle", "orientation, fibre orientation, fiber orientation"],
    "roi": ["region"],
    "mask": ["mask file"],
}
# All of these rank alike, so that of two limits neither is passed over.
_TOLERANCE = re.compile(
    r"(?:(?:angle|angular|orientation|target|general|default) )?"
    r"(?:tol|tolerances?|tolérance|toleranz|tolerancia)"
    r"|(?:allowed|allowable|permitted|permissible|max|maximum) (?:deviation|dev|error)"
    r"|winkeltoleranz"
)
_PLUS_MINUS = r"±|\+ ?/? ?-"
UNIT = re.compile(rf"[\s()\[\]±+/,-]*(?:(?:in )?(?:{DEGREES}|px|pixels?))?[\s()\[\]]*")
_TRAILING_UNIT = re.compile(f"{UNIT.pattern}$")
MAX_HEADING = 80  # characters; a longer cell is a remark


def words(heading: str) -> str:
    """A heading without its case and punctuation."""
    return " ".join(re.sub("[_.#:*]", " ", plain(heading[:MAX_HEADING])).split())


@lru_cache(maxsize=4096)
def _without_unit(heading: str) -> str:
    text = words(heading)
    name = _TRAILING_UNIT.sub("", re.sub(f"^(?:{_PLUS_MINUS}) ?", "", text), count=1)
    return "tolerance" if not name and re.search(_PLUS_MINUS, text) else name


def places(column: str, headings: Sequence[str]) -> list[int]:
    """Where a column stands, under its own name or else under a synonym, with or without a unit."""
    names = [_without_unit(heading) for heading in headings]
    if column == "tolerance":
        return [place for place, name in enumerate(names) if _TOLERANCE.fullmatch(name)]
    for group in (column.replace("_", " "), *_SYNONYMS.get(column, ())):
        known = group.split(", ")
        if found := [place for place, name in enumerate(names) if name in known]:
            return found
    return []
