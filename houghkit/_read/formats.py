"""The readers of every format but TIFF."""

import logging
import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, BinaryIO, cast

import cv2
import imagecodecs
import netpbmfile
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image, ImageFile, JpegImagePlugin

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
_BMP_ORDERS = {"BGR": cv2.COLOR_BGR2RGB, "BGRX": cv2.COLOR_BGRA2RGB}
_SEVERAL = "holds several pictures: save each on its own"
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
    density = struct.unpack_from(">II", chunks.get(b"pHYs", bytes(8)))
    yield _header(
        (width, height),
        lambda: imagecodecs.png_decode(_content(file)),
        chunks.get(b"eXIf"),
        density,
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

    yield _header(image.size, decode, image.info.get("exif"), image.info.get("jfif_density"))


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
    decoders: dict[str, Callable[[], NDArray[Any]]] = {
        "JPEG2000": lambda: imagecodecs.jpeg2k_decode(_content(file)),
        "PPM": partial(_pnm_samples, image, file),
        "BMP": partial(_bmp_samples, image, file),
    }
    decode = decoders.get(image.format or "", partial(_by_pillow, image))
    yield _header(image.size, decode, image.info.get("exif"), image.info.get("dpi"))


def _heif_header(file: IO[bytes]) -> Header:
    import pi_heif

    heif = pi_heif.open_heif(_content(file), convert_hdr_to_8bit=False)
    if len(heif) > 1:
        raise Refused(_SEVERAL)
    header = _header(heif.size, lambda: np.asarray(heif), heif.info.get("exif"))
    return header._replace(is_turned=True)


def _header(
    size: tuple[int, int],
    decode: Callable[[], NDArray[Any]],
    exif: bytes | None,
    density: tuple[Any, ...] | None = None,
) -> Header:
    """The pixels' shape is that of the format's own `density`, or else of the EXIF."""
    tags = exif_tags(exif)
    aspect = aspect_of(*density or (1, 1))
    if aspect == 1:
        aspect = aspect_of(tags.get(X_RESOLUTION), tags.get(Y_RESOLUTION))
    width, height = size
    return Header(height, width, decode, orientation_of(tags), aspect, captured=capture_time(tags))


def _by_pillow(image: Image.Image) -> NDArray[Any]:
    mode = {"1": "L", "L": "L", "LA": "L", "F": "F"}.get(image.mode, "RGB")
    mode += "A" * image.has_transparency_data
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _pnm_samples(image: Image.Image, file: IO[bytes]) -> NDArray[Any]:
    if image.mode in ("1", "F"):
        return _by_pillow(image)
    file.seek(0)
    samples = netpbmfile.imread(cast(BinaryIO, file))
    if samples.size > image.width * image.height * len(image.getbands()):
        raise Refused(_SEVERAL)
    return samples.astype(samples.dtype.newbyteorder("="), copy=False)


def _bmp_samples(image: ImageFile.ImageFile, file: IO[bytes]) -> NDArray[Any]:
    """True colour is taken from where Pillow says it lies: its own unpacking copies it thrice."""
    codec, _, offset, layout = image.tile[0]
    if codec != "raw" or not isinstance(layout, tuple) or layout[0] not in _BMP_ORDERS:
        return _by_pillow(image)
    order, stride, direction = layout
    shape = image.height, image.width, len(order)
    stored = np.ndarray(shape, np.uint8, _content(file), offset, (stride, len(order), 1))
    pixels = cv2.cvtColor(stored, _BMP_ORDERS[order])
    return pixels if direction > 0 else cv2.flip(pixels, 0, pixels)


def _content(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()
