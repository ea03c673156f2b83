"""What every format's reader gives: a picture's size and tags, before any pixel is decoded."""

import math
import struct
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

from numpy.typing import NDArray
from PIL import Image

ORIENTATION, X_RESOLUTION, Y_RESOLUTION = 274, 282, 283  # tags of TIFF and EXIF
EXIF_BLOCK, TAKEN, TAKEN_ZONE = 34665, 36867, 36881  # the last two lie in the first
SQUARE = 0.002  # resolutions that differ by less were only rounded; it is 0.06° at worst


class Refused(Exception):
    """A sound file that cannot be taken. The text follows its name."""


class Header(NamedTuple):
    """A picture as it is stored. `decode` gives grey or RGB samples, and then any alpha."""

    height: int
    width: int
    decode: Callable[[], NDArray[Any]]
    orientation: int = 1
    aspect: float = 1.0  # a pixel's height over its width
    is_turned: bool = False  # the decoder applies the orientation itself
    captured: str | None = None


def orientation_of(tags: Mapping[int, Any]) -> int:
    """Viewers take any value but 2 to 8 for upright."""
    value = tags.get(ORIENTATION)
    return int(value) if isinstance(value, int) and 1 <= value <= 8 else 1


def aspect_of(across: Any, down: Any) -> float:
    """A pixel's height over its width, from two resolutions. Without both, pixels are square."""
    with suppress(TypeError, ValueError, ArithmeticError):
        aspect = float(across) / float(down)
        if math.isfinite(aspect) and aspect > 0 and abs(aspect - 1) > SQUARE:
            return aspect
    return 1.0


def capture_time(tags: Mapping[int, Any]) -> str | None:
    """When a picture was taken, in ISO 8601. A camera whose clock is not set writes no date."""
    time, zone = (str(tags.get(tag) or "").strip("\0 ") for tag in (TAKEN, TAKEN_ZONE))
    for text in time + zone, time:
        with suppress(ValueError):
            return datetime.fromisoformat(text[:10].replace(":", "-") + text[10:]).isoformat()
    return None


def exif_tags(data: bytes | None) -> dict[int, Any]:
    """The EXIF tags of geometry and time. Like viewers, it passes over a broken block."""
    if not data:
        return {}
    exif, tags = Image.Exif(), {}
    with quiet_pillow(), suppress(SyntaxError, ValueError, TypeError, OSError, struct.error):
        exif.load(data)
        tags = {tag: exif.get(tag) for tag in (ORIENTATION, X_RESOLUTION, Y_RESOLUTION)}
        tags |= {
            tag: exif.get_ifd(EXIF_BLOCK).get(tag) or exif.get(tag) for tag in (TAKEN, TAKEN_ZONE)
        }
    return tags


@contextmanager
def quiet_pillow() -> Iterator[None]:
    """Pillow warns of odd metadata, which is not used, and of sizes, which have our own limit."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield
