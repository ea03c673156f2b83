"""The axes, voxel size and planes of ImageJ, OME and plain multi-page TIFFs."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from .._read import check_header, decoding
from .._read.header import Header, Refused
from .._read.picture import Picture, make_picture
from .._read.tiff import (
    check_segments,
    has_channels,
    is_preview,
    is_stack,
    page_header,
)
from .._read.voxel import voxel_size
from .._support.batch import reserve
from .planes import Layout, PictureFiles, Planes, RawPlanes

_AS_STORED = ((PHOTOMETRIC.MINISBLACK, 1, "YX"), (PHOTOMETRIC.RGB, 3, "YXS"))  # need no converting


@dataclass(frozen=True)
class TiffPages(Planes):
    """Pages that are found by their place in a file, so that none needs those before it."""

    pages: tuple[tuple[Path, int, int], ...]  # the file, and the page's index and first byte there
    planes_a_page: int
    is_indexed: bool  # a palette only tints the values for display

    def picture(self, number: int) -> Picture:
        path, index, offset = self.pages[number // self.planes_a_page]
        with path.open("rb") as file, decoding(path), TiffFile(file) as tiff:
            tiff.filehandle.seek(offset)
            page = TiffPage(tiff, index)
            header = page_header(page)
            check_header(header)
            reserve(header.height * header.width * self.planes_a_page)
            if self.planes_a_page > 1 or self.is_indexed:
                header = _one_sample(header, page, number % self.planes_a_page)
            return make_picture(header)

    def name(self, number: int) -> str:
        path, index, _ = self.pages[number // self.planes_a_page]
        return f"page {index + 1} of {path}"


def _one_sample(header: Header, page: TiffPage, which: int) -> Header:
    check_segments(page)
    stored = page.asarray(squeeze=False, maxworkers=1).transpose(1, 0, 4, 2, 3)
    return header._replace(decode=lambda: stored[np.unravel_index(which, stored.shape[:3])])


def tiff_layout(path: Path) -> Layout:
    """Read a TIFF's headers."""
    with decoding(path), TiffFile(path) as tiff:
        _check_last_page(tiff)
        if not is_stack(tiff):
            return Layout(
                PictureFiles((path,)), {}, (path,), *_voxel(tiff, tiff.pages.first, False)
            )
        main = max(tiff.series, key=lambda series: series.keyframe.size)
        page = main.keyframe
        check_header(page_header(page))
        alike = [s for s in tiff.series if s is main or not is_preview(s.keyframe, page)]
        alike = [s for s in alike if not (s.keyframe.is_reduced or s.keyframe.is_mask)] or [main]
        if any(series.shape != main.shape or series.dtype != main.dtype for series in alike):
            raise Refused("holds pictures of different sizes or depths: save each kind on its own")
        within = [("Z", page.imagedepth)]
        if has_channels(page) or page.imagedepth > 1:
            within.append(("C", page.samplesperpixel))
        # Pages that were appended one by one are series of their own, and so are stage positions.
        axes = [("R" if tiff.is_ome else "I", len(alike)), *_leading_axes(main), *within]
        sizes = _named([(axis, length) for axis, length in axes if length > 1])
        planes = _planes(path, tiff, alike, math.prod(length for _, length in within))
        files = [file for file, *_ in planes.pages] if isinstance(planes, TiffPages) else [path]
        return Layout(planes, sizes, tuple(dict.fromkeys(files)), *_voxel(tiff, page, "Z" in sizes))


def _check_last_page(tiff: TiffFile) -> None:
    """Each page points to the next, and tifffile stops in silence at one that is not there."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise EOFError("its last pages are missing")


def _leading_axes(series: TiffPageSeries) -> list[tuple[str, int]]:
    """The axes that count a series' pages."""
    pages = series.size // series.keyframe.size
    for count in range(series.ndim):
        if math.prod(series.shape[:count]) == pages:
            return list(zip(series.axes[:count], series.shape, strict=False))
    return [("I", pages)]


def _named(axes: list[tuple[str, int]]) -> dict[str, int]:
    """Give each axis a letter of its own. Of those that the file does not name, the last is Z."""
    unnamed = [place for place, (axis, _) in enumerate(axes) if axis in "IQ"]
    spare = [letter for letter in "ZTRQIABDEFGH" if letter not in dict(axes) or letter in "IQ"]
    letters = dict(zip(reversed(unnamed), spare, strict=False))
    sizes = {letters.get(place, axis): length for place, (axis, length) in enumerate(axes)}
    if len(sizes) < len(axes):
        raise Refused(f"names an axis twice ({''.join(axis for axis, _ in axes)})")
    return sizes


def _planes(path: Path, tiff: TiffFile, alike: list[TiffPageSeries], planes_a_page: int) -> Planes:
    series, page = alike[0], alike[0].keyframe
    is_indexed = tiff.is_imagej and page.samplesperpixel == 1
    is_plain = (page.photometric, page.shaped[4], page.axes) in _AS_STORED
    is_whole = len(alike) == planes_a_page == page_header(page).orientation == 1
    # Over 4 GB, ImageJ describes only the first page, and the others follow it.
    if is_whole and (is_plain or is_indexed) and not series.is_multifile and series.dataoffset:
        if series.dataoffset + series.nbytes > tiff.filehandle.size:
            raise EOFError("its last planes are missing")
        return RawPlanes(
            path, series.dataoffset, page.shape, series.dtype.newbyteorder(tiff.byteorder)
        )
    pages = [frame for each in alike for frame in each.pages]
    described = (tiff.imagej_metadata or {}).get("images", 0)
    if None in pages or len(pages) < max(len(alike) * series.size // page.size, described):
        raise EOFError("some of its planes are missing")
    places = (
        (
            path if frame.parent is tiff else Path(frame.parent.filehandle.path),
            frame.index,
            frame.offset,
        )
        for frame in pages
        if frame is not None
    )
    return TiffPages(tuple(places), planes_a_page, is_indexed)


def _voxel(tiff: TiffFile, page: TiffPage, has_slices: bool) -> Any:
    """Return a voxel's depth, and its height and width in the upright picture, and their unit."""
    (depth, height, width), unit = voxel_size(tiff, page, has_slices)
    is_transposed = page_header(page).orientation > 4
    return (depth, width, height) if is_transposed else (depth, height, width), unit
