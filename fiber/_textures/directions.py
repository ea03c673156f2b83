"""A scan's directions as an ImageJ TIFF, which blocks fill in from any process."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from numpy.typing import NDArray

_DTYPE = np.dtype("<f4")
_MAX_PAGED_BYTES = 4_000_000_000  # a TIFF cannot point further; ImageJ then describes one page


class DirectionFile(NamedTuple):
    """A file whose (Z, 3, Y, X) values begin at the byte `offset`."""

    path: Path
    offset: int
    shape: tuple[int, ...]  # of the scan

    def write(self, region: tuple[slice, ...], direction: NDArray[np.float32]) -> None:
        """Write the directions of a block of whole rows."""
        _, height, width = self.shape
        # Not through a memory map, whose pages would count as the process's memory.
        with self.path.open("r+b") as file:
            for z, component in np.ndindex(len(direction), 3):
                row = (3 * (region[0].start + z) + component) * height + region[1].start
                file.seek(self.offset + row * width * _DTYPE.itemsize)
                file.write(np.ascontiguousarray(direction[z, ..., component], _DTYPE).data)


def create_direction_file(
    path: Path, shape: tuple[int, ...], spacing: tuple[float, ...], unit: str | None
) -> DirectionFile:
    """Write the header, and leave room for the values."""
    metadata = {
        **{"axes": "ZCYX", "mode": "composite", "min": -1.0, "max": 1.0, "spacing": spacing[0]},
        "unit": (unit or "pixel").replace("µ", "u").encode("ascii", "backslashreplace").decode(),
        "Info": "Channels 1, 2 and 3 are the z, y and x of a unit vector along the fibres.",
    }
    written = tifffile.imwrite(
        path,
        shape=(shape[0], 3, *shape[1:]),
        dtype=_DTYPE,
        imagej=True,
        resolution=(1 / spacing[2], 1 / spacing[1]),
        metadata=metadata,
        truncate=3 * math.prod(shape) * _DTYPE.itemsize > _MAX_PAGED_BYTES,
        returnoffset=True,
    )
    assert written is not None
    return DirectionFile(path, written[0], shape)
