"""What spoils a picture of a ply: long lines across it, and bare mould beside it."""

import numpy as np
from numpy.typing import NDArray

from ._canvas import Canvas, Layer, Streams, blend, soft_step
from ._kinds import WITH_LINES
from ._lines import Laser, add_lines
from ._mold import ply_depth

# The share of the picture that a ply on mould covers in the fibre paper.
PLY_SHARES = (0.2, 0.4)


def add_anomalies(
    kind: str,
    rng: Streams,
    canvas: Canvas,
    ply: Layer,
    angle: float,
    mold: Layer | None,
    share: float | None = None,
    mold_brightness: float = 1.0,
) -> tuple[Layer, NDArray[np.bool_], Laser | None]:
    """Cut a lit ply down to a piece on `mold`, if there is one, and add the lines of its `kind`.

    Returns the radiance, where mould is not seen, and the laser light to be added.
    """
    mask, laser = np.ones(canvas.shape, bool), None
    if mold is not None:
        usual_share = rng.shape.uniform(*PLY_SHARES)
        depth = ply_depth(rng.shape, canvas, share or usual_share)
        mask = depth >= 0
        match = float(ply.mean(where=mask)) / max(float(mold.mean(where=~mask)), 1e-6)
        mold = mold * (match * mold_brightness)
    if kind in WITH_LINES:
        ply, laser = add_lines(rng.lines, canvas, ply, mask, angle)
    return ply if mold is None else blend(mold, ply, soft_step(depth, 0.7)), mask, laser
