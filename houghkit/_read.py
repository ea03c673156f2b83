"""Reading pictures and masks from files."""

import os
import struct
import warnings
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ._support.errors import memory_errors
from ._support.pictures import MAX_PIXELS, check_size

MAX_FILE_BYTES = 2**31 - 1  # OpenCV's decoder takes no longer buffer
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_UNREADABLE = "is damaged, cut short or not a picture (PNG, JPEG, TIFF, BMP or WebP)"


def read_image(path: str | os.PathLike[str]) -> NDArray[Any]:
    """Read a picture upright, at the file's own bit depth.

    Returns
    -------
    (H, W) or (H, W, 3) array
        Grey or RGB. EXIF rotation is applied, a palette is looked up and alpha is dropped.

    Raises
    ------
    OSError
        The file cannot be opened, is cut short or is no picture.
    ValueError
        It is over 160 megapixels, or would be misread, as a TIFF stack or an animation would.
    """
    path = Path(path)
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is not a file")
    with path.open("rb") as file:
        signature = file.read(4)
    if not signature:
        raise OSError(f"{path} is empty")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is over the limit of 2 GiB a file")
    if signature not in _TIFF_SIGNATURES:
        _check_header(path)
    elif _check_tiff(path):
        return _read_without_alpha(path)
    try:
        with memory_errors():
            picture = cv2.imdecode(
                np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
            )
    except cv2.error:
        picture = None
    if picture is None:
        raise OSError(f"{path} {_UNREADABLE}")
    if picture.ndim == 2:
        return picture
    if picture.dtype in (np.uint8, np.uint16, np.float32):
        return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB, dst=picture)
    return np.ascontiguousarray(picture[..., 2::-1])


def read_mask(path: str | os.PathLike[str]) -> NDArray[np.bool_]:
    """Read a mask: True where the file is more than half as bright as its brightest pixel.

    So 0 and 1, 0 and 255, and a mask saved as a JPEG all mean the same. One that is drawn in
    transparency alone raises ValueError, since either part could be the one that counts.
    """
    picture = read_image(path)
    level = picture if picture.ndim == 2 else picture.max(axis=2)
    brightest = max(level.max(), 0)
    sample = level[::4, ::4]
    if np.mean((sample > 0.1 * brightest) & (sample < 0.9 * brightest)) > 0.5:
        raise ValueError(f"{path} is mostly grey, like a photograph: a mask is white on black")
    half = brightest / 2 if level.dtype.kind == "f" else brightest // 2
    mask: NDArray[np.bool_] = level > half
    if (mask.all() or not mask.any()) and _is_partly_transparent(path):
        raise ValueError(f"the mask {path} is drawn in transparency: save it as white on black")
    return mask


def _is_partly_transparent(path: str | os.PathLike[str]) -> bool:
    with suppress(OSError, ValueError), _open(path) as image:  # Pillow reads fewer TIFFs
        if image.has_transparency_data:
            return bool(np.ptp(np.asarray(image.convert("RGBA").getchannel("A"))))
    return False


def _open(path: str | os.PathLike[str]) -> Image.Image:
    """Open a file's header. Our own limit on its size stands in for Pillow's warning."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(path)


def _check_header(path: Path) -> None:
    """Refuse an animation, and an oversize picture before any memory is set aside for it."""
    try:
        with _open(path) as header:
            width, height = header.size
            # A camera's JPEG may hold previews or a depth map behind the photograph.
            is_animated = header.format != "MPO" and getattr(header, "is_animated", False)
    except Image.DecompressionBombError:
        raise ValueError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except (OSError, ValueError, LookupError, struct.error):
        raise OSError(f"{path} {_UNREADABLE}") from None
    check_size(height, width, str(path))
    if is_animated:
        raise ValueError(f"{path} is an animation of several frames: save each on its own")


def _check_tiff(path: Path) -> bool:
    """Refuse a TIFF that is oversize or that OpenCV misreads; say if it is 8-bit with alpha."""
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            # Pages of another size are thumbnails or the levels of a pyramid.
            is_stack = any(other.shape == page.shape for other in islice(tiff.pages, 1, 4))
            # ImageJ may describe a whole stack on its first page.
            is_stack |= (tiff.imagej_metadata or {}).get("images", 1) > 1
            end = max(np.add(page.dataoffsets, page.databytecounts))
            height, width, bits = int(page.imagelength), int(page.imagewidth), page.bitspersample
            is_deep = int(bits) > 8
    except (ValueError, LookupError, TypeError, ArithmeticError, struct.error):
        raise OSError(f"{path} {_UNREADABLE}") from None
    check_size(height, width, str(path))
    if end > path.stat().st_size:
        raise OSError(f"{path} is cut short")
    is_grey = page.photometric in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.MINISWHITE)
    if is_stack or page.imagedepth > 1 or (is_grey and page.samplesperpixel > 2):
        raise ValueError(f"{path} is a stack of several pages or channels: save each on its own")
    if page.dtype is not None and page.dtype.name in ("float16", "complex64", "complex128"):
        raise ValueError(f"{path} holds {page.dtype.name} values: save it as float32 or integers")
    if is_deep and page.samplesperpixel > 1 and (is_grey or page.planarconfig != 1):
        raise ValueError(
            f"{path} is a {bits}-bit TIFF with planar or extra channels, which would be "
            "misread: save it as plain grey or interleaved RGB"
        )
    if is_deep and page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        raise ValueError(
            f"{path} is a {bits}-bit white-is-zero TIFF, which would be misread: "
            "save it with black as zero"
        )
    return not is_deep and page.samplesperpixel > 1 and bool(page.extrasamples)


def _read_without_alpha(path: Path) -> NDArray[np.uint8]:
    """Read an 8-bit TIFF whose colours OpenCV would multiply by their alpha."""
    try:
        # Given a path, Pillow maps the file, and then scrambles a picture with a quarter turn.
        with path.open("rb") as file, Image.open(file) as image:
            return np.array(image.convert(Image.getmodebase(image.mode)))
    except (OSError, ValueError):
        raise OSError(f"{path} {_UNREADABLE}") from None
