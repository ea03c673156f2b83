"""The size of a TIFF's voxels, as OME, ImageJ or its own tags give it."""

import math
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT, TiffFile, TiffPage

from .header import X_RESOLUTION, Y_RESOLUTION

_METRES: dict[str | None, float] = {
    **{"m": 1, "cm": 1e-2, "mm": 1e-3, "µm": 1e-6, "nm": 1e-9, "Å": 1e-10, "pm": 1e-12},
    "in": 0.0254,
}
_SPELLINGS = {
    **dict.fromkeys(["um", "micron", "microns", "μm", "\\u00B5m", "\\u00b5m"], "µm"),
    **{"inch": "in", "meter": "m", "\\u00C5": "Å", "pixel": None, "pixels": None, "": None},
}
_TAG_UNITS: dict[int, str] = {
    **{RESUNIT.INCH: "in", RESUNIT.CENTIMETER: "cm"},
    **{RESUNIT.MILLIMETER: "mm", RESUNIT.MICROMETER: "µm"},
}


def voxel_size(tiff: TiffFile, page: TiffPage, has_slices: bool) -> Any:
    """Return a voxel's depth, height and width as stored, NaN where unknown, and their unit."""
    width, height = (1 / count if count else math.nan for count in resolutions(page))
    sides: list[tuple[Any, Any]]
    if tiff.is_ome:
        pixels = ElementTree.fromstring(tiff.ome_metadata or "").find(".//{*}Pixels")
        stated = {} if pixels is None else pixels.attrib
        sides = [
            (
                stated.get(f"PhysicalSize{axis}", math.nan),
                stated.get(f"PhysicalSize{axis}Unit", "µm"),
            )
            for axis in "ZYX"
        ]
    elif (stated := tiff.imagej_metadata or {}).keys() & {"unit", "spacing"}:
        unit = stated.get("unit")
        depth = stated.get("spacing", 1 if has_slices else math.nan)  # ImageJ does not write a 1
        sides = [
            (depth, stated.get("zunit", unit)),
            (height, stated.get("yunit", unit)),
            (width, unit),
        ]
    else:
        unit = _TAG_UNITS.get(page.resolutionunit)
        if unit is None and width == height:
            width = height = math.nan
        sides = [(math.nan, unit), (height, unit), (width, unit)]
    units = [_SPELLINGS.get(unit, unit) for _, unit in sides]
    voxel = [
        abs(float(size))
        * (_METRES[unit] / _METRES[units[2]] if {unit, units[2]} <= _METRES.keys() else 1)
        for (size, _), unit in zip(sides, units, strict=True)
    ]
    return tuple(size if 0 < size < math.inf else math.nan for size in voxel), units[2]


def resolutions(page: TiffPage) -> list[float]:
    """Return the pixels a unit along x and y, or 0 where the page does not say."""
    return [_fraction(page.tags.valueof(tag, (0, 1))) for tag in (X_RESOLUTION, Y_RESOLUTION)]


def _fraction(rational: Any) -> float:
    is_pair = isinstance(rational, tuple) and len(rational) == 2 and rational[1]
    return rational[0] / rational[1] if is_pair else 0.0
