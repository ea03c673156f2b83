"""TIFF, by tifffile. It gives the samples as stored; here they become grey or RGB."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import IO, Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from .._support.pictures import check_size
from .formats import decode_jpeg
from .header import (
    EXIF_BLOCK,
    ORIENTATION,
    TAKEN,
    TAKEN_ZONE,
    Header,
    Refused,
    aspect_of,
    capture_time,
    orientation_of,
)
from .picture import upright
from .voxel import resolutions, voxel_size

MAX_PAGES = 64  # that are looked at; no pyramid has so many levels
MAX_THUMBNAIL = 256  # pixels a side
MAX_EXTRA_SAMPLES = 4  # an editor's alpha channels and saved selections
_COLOUR_SAMPLES: dict[int, int] = {
    **dict.fromkeys([PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE], 1),
    **dict.fromkeys([PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB], 3),
    PHOTOMETRIC.SEPARATED: 4,
}
_STACK = "is a stack of several pages or channels: save each on its own"


@contextmanager
def open_tiff(file: IO[bytes]) -> Iterator[Header]:
    """Open the one picture in a TIFF."""
    with tifffile.TiffFile(file) as tiff:
        page = _main_page(tiff)
        if has_channels(page):
            raise Refused(_STACK)
        header = page_header(page)._replace(captured=_capture_time(page))
        with suppress(SyntaxError, ValueError):  # A broken description takes no pixel away.
            (_, height, width), _ = voxel_size(tiff, page, False)
            if height * width > 0:
                header = header._replace(aspect=aspect_of(height, width))
        yield header


def _capture_time(page: TiffPage) -> str | None:
    exif = page.tags.valueof(EXIF_BLOCK)
    if not isinstance(exif, dict):
        return None
    return capture_time(
        {TAKEN: exif.get("DateTimeOriginal"), TAKEN_ZONE: exif.get("OffsetTimeOriginal")}
    )


def is_stack(tiff: tifffile.TiffFile) -> bool:
    """Say if a TIFF holds more than one picture with its thumbnails."""
    try:
        page = _main_page(tiff)
    except Refused:
        return True
    return has_channels(page)


def page_header(page: TiffPage) -> Header:
    """Return the header of a page of a kind that `has_channels` has not refused."""
    orientation = orientation_of({ORIENTATION: page.tags.valueof(ORIENTATION)})
    return Header(
        int(page.imagelength),
        int(page.imagewidth),
        partial(_decode, page, orientation),
        orientation,
        aspect_of(*resolutions(page)),
    )


def _main_page(tiff: tifffile.TiffFile) -> TiffPage:
    """The largest page, if all others are its thumbnails or the levels of its pyramid."""
    pages = [page.aspage() for page in islice(tiff.pages, MAX_PAGES)]
    if not pages:
        raise ValueError("it has no pages")
    if all(page.is_reduced for page in pages):  # the picture may hang below its thumbnail
        pages += [page.aspage() for page in islice(pages[0].pages or (), MAX_PAGES)]
    whole = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    main, *others = sorted(whole, key=_side, reverse=True)
    for page in others:  # Not every writer marks them.
        if not is_preview(page, main):
            raise Refused(_STACK)
    # ImageJ may describe a whole stack on its first page.
    if main.imagedepth > 1 or (tiff.imagej_metadata or {}).get("images", 1) > 1:
        raise Refused(_STACK)
    return main


def is_preview(page: TiffPage, main: TiffPage) -> bool:
    """Say if a page has the size of a thumbnail of `main`, or of a level of its pyramid."""
    is_level = page.is_tiled and _side(page) <= math.ceil(_side(main) / 2)
    return is_level or _side(page) <= min(MAX_THUMBNAIL, _side(main) / 4)


def _side(page: TiffPage) -> int:
    return int(max(page.imagelength, page.imagewidth))


def has_channels(page: TiffPage) -> bool:
    """Say if a page has samples beyond its colours and alpha. Refuse kinds that are not read."""
    if page.photometric not in _COLOUR_SAMPLES:
        kind = f"the colour model {getattr(page.photometric, 'name', page.photometric)}"
    elif page.compression not in tifffile.TIFF.DECOMPRESSORS:
        kind = f"the compression {getattr(page.compression, 'name', page.compression)}"
    elif page.dtype is None or page.dtype.kind == "c":
        kind = "complex or other rare numbers"
    else:
        colours = _COLOUR_SAMPLES[page.photometric]
        most = MAX_EXTRA_SAMPLES if colours > 1 else int(_has_alpha(page))
        return bool(page.samplesperpixel > colours + most)
    raise Refused(f"is a TIFF with {kind}, which is not read: save it as plain grey or RGB")


def _has_alpha(page: TiffPage) -> bool:
    return bool(page.extrasamples) and page.extrasamples[0] != EXTRASAMPLE.UNSPECIFIED


def _decode(page: TiffPage, orientation: int) -> NDArray[Any]:
    check_segments(page)
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    is_converted = is_jpeg and page.planarconfig == tifffile.PLANARCONFIG.CONTIG
    if page.photometric == PHOTOMETRIC.CIELAB or (
        page.photometric == PHOTOMETRIC.YCBCR and not is_converted
    ):
        return _by_libtiff(page, orientation)
    try:
        stored = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    except NotImplementedError as error:
        raise Refused(f"is a rare kind of TIFF ({error}): save it as plain grey or RGB") from None
    samples = stored[0] if len(stored) == 1 else np.moveaxis(stored[..., 0], 0, 2)
    count = _COLOUR_SAMPLES[page.photometric]
    if samples.shape[2] < count:
        raise ValueError("it has too few samples for its colours")
    if page.photometric == PHOTOMETRIC.PALETTE:
        colours = _palette(page)[samples[..., 0].astype(np.uint16)]
        return np.dstack([colours, samples[..., 1]]) if samples.shape[2] > 1 else colours
    samples = _widened(samples[..., : count + _has_alpha(page)], page.bitspersample)
    white = np.iinfo(samples.dtype).max if samples.dtype.kind in "ui" else 1
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples[..., 0] = ~samples[..., 0] if white > 1 else 1 - samples[..., 0]
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        paper = white - samples[..., :4]
        rgb = paper[..., :3] * (paper[..., 3:] / np.float32(white))
        samples = np.dstack(
            [(rgb.round() if white > 1 else rgb).astype(paper.dtype), samples[..., 4:]]
        )
    return samples


def check_segments(page: TiffPage) -> None:
    """tifffile fills in strips that are missing, and its JPEG decoder those that are cut."""
    file = page.parent.filehandle
    if page.is_tiled:
        check_size(page.tilelength, page.tilewidth, "a tile")
    segments = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    is_sparse = not page.is_tiled and not all(page.databytecounts)
    if len(segments) < math.prod(page.chunked) or is_sparse or max(map(sum, segments)) > file.size:
        raise ValueError("some of its strips are missing")
    if page.compression == COMPRESSION.JPEG:
        for data, _ in file.read_segments(page.dataoffsets, page.databytecounts):
            if isinstance(data, bytes):
                # Shared tables are a stream of their own: join the two at their markers.
                decode_jpeg(page.jpegtables[:-2] + data[2:] if page.jpegtables else data, "GRAY")


def _widened(samples: NDArray[Any], bits: Any) -> NDArray[Any]:
    """Samples of 1 to 7 bits fill 8, and those of 9 to 15 fill 16."""
    if samples.dtype == np.float16:
        return samples.astype(np.float32)
    if samples.dtype.kind not in "ub" or not isinstance(bits, int) or bits == 8 or bits >= 16:
        return samples
    if bits > 8:
        return samples << (16 - bits)
    return np.linspace(0, 255, 2**bits).round().astype(np.uint8)[samples.astype(np.uint8)]


def _palette(page: TiffPage) -> NDArray[Any]:
    """Colours are stored in 16 bits, though some writers fill only the lower 8."""
    if page.colormap is None:
        raise ValueError("its palette is missing")
    colours: NDArray[Any] = page.colormap.T
    if page.bitspersample > 8:
        return colours
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def _by_libtiff(page: TiffPage, orientation: int) -> NDArray[Any]:
    """libtiff converts the colours that tifffile does not. Its own flips are taken back."""
    file = page.parent.filehandle
    file.seek(0)
    rgba = imagecodecs.tiff_decode(file.read(), index=page.index, asrgb=True)
    return upright(rgba, (orientation - 1) % 4 + 1)
