"""Pictures that the camera has tagged as turned in different ways.

A camera that looks straight down cannot tell which way is up, and sets its EXIF tag by chance. The
tag may as well tell of a real turn, so neither applying it nor leaving it is safe. A board in each
picture settles it, and so does a camera file, which refuses any tag but its own.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from houghkit import read_orientation

from .._plans.plan import Ply
from .row import Row


def mixed_rotations(plies: Sequence[Ply]) -> str:
    """Say which two pictures have different tags; nothing if all agree, or none is judged."""
    files = dict.fromkeys(ply.file for ply in plies if ply.targets and not ply.problem)
    tagged: dict[int, Path] = {}
    for file in files:
        with suppress(OSError, ValueError):  # its own row will tell
            tagged.setdefault(read_orientation(file), file)
        if len(tagged) > 1:
            return rotation_doubt(tagged)
    return ""


def rotation_doubt(tagged: Mapping[int, Path]) -> str:
    """The message on two pictures with different tags."""
    both = " and ".join(f"{tag} in {path.name}" for tag, path in tagged.items())
    return (
        f"the EXIF rotations differ ({both}), so the part's 0° is in doubt:"
        " give all pictures the same one, or use --board"
    )


def doubt_rotation(row: Row, doubt: str) -> Row:
    """Withdraw a pass, and a failure that a quarter turn would explain."""
    if row.deviation is None or row.tolerance is None:
        return row
    if row.status == "fail" and 90 - abs(row.deviation) > row.tolerance:
        return row
    message = "; ".join(filter(None, [doubt, row.message]))
    return replace(row, status="uncertain", message=message, reason="rotation")
