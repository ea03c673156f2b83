"""The readers of every format but TIFF."""

import logging
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import cv2
import imagecodecs
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin

from .._support.pictures import MAX_PIXELS
from .header import (
    X_RESOLUTION,
    Y_RESOLUTION,
    Header,
    Refused,
    aspect_of,
    capture_time,
    exif_tags,
    orientation_of,
    quiet_pillow,
)

NAMES = "PNG, JPEG, TIFF, BMP, WebP, HEIC, AVIF, GIF, JPEG 2000, PNM"
_PILLOW_FORMATS = ("BMP", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF")
_ANIMATION = "is an animation of several frames: save each on its own"
# libjpeg's words for picture data that is lost, and for bytes that are left over.
_LOST = re.compile(r"premature end|bad \w+ code|instead of RST|inconsistent progression", re.I)
_SPARE = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
MAX_PADDING = 8  # bytes; webcams align their markers, while a corrupt stream ends far from its own

# Without a handler, Python would print the libraries' remarks on files that they read well.
for _library in "imagecodecs", "tifffile":
    logging.getLogger(_library).addHandler(logging.NullHandler())


class UnknownFormat(Exception):
    """No reader knows the file."""


@contextmanager
def open_png(file: IO[bytes]) -> Iterator[Header]:
    """libpng, through imagecodecs, which keeps 16-bit colour but gives no tags."""
    chunks = dict(_png_chunks(file, (b"IHDR", b"acTL", b"pHYs", b"eXIf")))
    if int.from_bytes(chunks.get(b"acTL", b"")[:4]) > 1:
        raise Refused(_ANIMATION)
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    tags = exif_tags(chunks.get(b"eXIf"))
    yield Header(
        height,
        width,
        lambda: imagecodecs.png_decode(_content(file)),
        orientation_of(tags),
        aspect_of(*struct.unpack_from(">II", chunks.get(b"pHYs", bytes(8)))),
        captured=capture_time(tags),
    )


def _png_chunks(file: IO[bytes], kinds: tuple[bytes, ...]) -> Iterator[tuple[bytes, bytes]]:
    size = file.seek(0, os.SEEK_END)
    place, kind = 8, b""
    while kind != b"IEND":
        file.seek(place)
        length, kind = struct.unpack(">I4s", file.read(8).ljust(8))
        place += length + 12
        if place > size:
            raise EOFError("it ends within a chunk")
        if kind in kinds:
            yield kind, file.read(length)


@contextmanager
def open_jpeg(file: IO[bytes]) -> Iterator[Header]:
    """libjpeg-turbo, through simplejpeg, which alone tells of lost data and does not fill it in."""
    try:
        with quiet_pillow():
            image = JpegImagePlugin.JpegImageFile(file)
    except SyntaxError as error:
        if "cannot handle" in str(error):
            raise Refused(f"is a rare kind of JPEG ({error}): save it as PNG or TIFF") from None
        raise

    def decode() -> NDArray[Any]:
        pixels = decode_jpeg(_content(file), "GRAY" if image.mode == "L" else "RGB")
        return _by_pillow(image) if pixels is None else pixels

    tags = exif_tags(image.info.get("exif"))
    aspect = aspect_of(*image.info.get("jfif_density", (1, 1)))
    if aspect == 1:
        aspect = aspect_of(tags.get(X_RESOLUTION), tags.get(Y_RESOLUTION))
    yield Header(
        image.height, image.width, decode, orientation_of(tags), aspect, captured=capture_time(tags)
    )


def decode_jpeg(data: bytes, colours: str) -> NDArray[np.uint8] | None:
    """Decode strictly. None is for a stream that is whole but odd: padded, or rarely sampled."""
    try:
        pixels: NDArray[np.uint8] = simplejpeg.decode_jpeg(data, colours, strict=True)
    except ValueError as error:
        spare = _SPARE.search(str(error))
        is_padded = spare and bytes(int(spare[1])) + bytes.fromhex(f"ff{spare[2]}") in data
        if _LOST.search(str(error)) or (spare and int(spare[1]) > MAX_PADDING and not is_padded):
            raise
        return None
    return pixels


@contextmanager
def open_other(file: IO[bytes]) -> Iterator[Header]:
    """Pillow, but for HEIC, which it lacks, and for two formats whose 16 bits it would lose."""
    start = file.read(12)
    try:
        with quiet_pillow():
            image = Image.open(file, formats=_PILLOW_FORMATS)
    except Image.DecompressionBombError:
        raise Refused(f"is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        if start[4:10] not in (b"ftyphe", b"ftypmi", b"ftypms"):
            raise UnknownFormat from None
        yield _heif_header(file)
        return
    if getattr(image, "is_animated", False):
        raise Refused(_ANIMATION)
    decoders = {
        "JPEG2000": lambda: imagecodecs.jpeg2k_decode(_content(file)),
        "PPM": lambda: _by_opencv(_content(file)),
    }
    tags = exif_tags(image.info.get("exif"))
    yield Header(
        image.height,
        image.width,
        decoders.get(image.format or "", partial(_by_pillow, image)),
        orientation_of(tags),
        aspect_of(*image.info.get("dpi", (1, 1))),
        captured=capture_time(tags),
    )


def _heif_header(file: IO[bytes]) -> Header:
    import pi_heif

    heif = pi_heif.open_heif(_content(file), convert_hdr_to_8bit=False)
    if len(heif) > 1:
        raise Refused("holds several pictures: save each on its own")
    width, height = heif.size
    tags = exif_tags(heif.info.get("exif"))
    return Header(
        height,
        width,
        lambda: np.asarray(heif),
        orientation_of(tags),
        is_turned=True,
        captured=capture_time(tags),
    )


def _by_pillow(image: Image.Image) -> NDArray[Any]:
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" * image.has_transparency_data
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _by_opencv(data: bytes) -> NDArray[Any]:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _content(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()
