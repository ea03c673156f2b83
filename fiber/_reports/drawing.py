"""What the plots and the report both show: a picture, the lines on it, and its profile."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit._support.pictures import check_picture

from .._camera.lens import Points
from .._inspection.row import Preview, Row

# Of the outlines. They differ in lightness too, for print and for colour-blind readers.
COLORS = {
    "measured": "#00a8e8",
    "planned": "#ffd23f",
    "area": "#ffffff",
    "ply": "#3ddc84",
    "off": "#ff4d4d",
    "unverified": "#b48cff",
}
# Of the areas' shading; the ply is only outlined, so that its fibres can be seen.
OPACITIES = {"ply": 0.0, "off": 0.35, "unverified": 0.45}
# The measured and planned lines span this much of the ply's shorter side.
STROKE_SHARE = 0.8
# Carbon is dark and glare is bright, so the ends of the histogram are given up.
STRETCH_PERCENTILES = (0.5, 99.5)
PREVIEW_PIXELS, PREVIEW_QUALITY = 640, 80


def thumbnail(image: ArrayLike, longest: int) -> NDArray[np.uint8]:
    """Shrink a picture to at most `longest` pixels a side, and stretch its contrast to 8 bits."""
    picture: NDArray[Any] = check_picture(image)
    if picture.dtype not in (np.uint8, np.uint16):
        picture = np.nan_to_num(picture.astype(np.float64), posinf=0, neginf=0)
    scale = longest / max(picture.shape[:2])
    if scale < 1:
        if (whole := int(1 / scale)) > 1 and min(picture.shape[:2]) > 8 * whole:  # much faster
            shrink = 1 / whole
            picture = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
            scale = longest / max(picture.shape[:2])
        size = [max(round(length * scale), 1) for length in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    low, high = np.percentile(picture[::3, ::3], STRETCH_PERCENTILES)
    if high == low:
        return np.full(picture.shape, 128, np.uint8)
    return np.clip((picture - low) * (255 / (high - low)), 0, 255).astype(np.uint8)


def preview(image: NDArray[Any]) -> Preview:
    """A picture as the report shows it."""
    small = thumbnail(image, PREVIEW_PIXELS)
    small = small if small.ndim == 2 else small[..., ::-1]
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, PREVIEW_QUALITY])
    return Preview(jpeg.tobytes(), image.shape[1::-1])


def outlines(row: Row) -> dict[str, Points]:
    """A row's lines, named as in `COLORS`, as (N, 2) pixels of the picture."""
    evidence = row._evidence
    if evidence.drawing:
        return dict(evidence.drawing.lines)
    lines = {}
    if evidence.ply.roi:
        x, y, w, h = evidence.ply.roi
        lines["area"] = np.array([(x, y), (x + w, y), (x + w, y + h), (x, y + h), (x, y)]) - 0.5
    if plane := evidence.plane:
        borders = evidence.areas.get("ply")
        span = plane.find(np.vstack(borders)) if borders else np.array([(0, 0), plane.shape[::-1]])
        x, y = (span.min(axis=0) + span.max(axis=0)) / 2
        length = STROKE_SHARE * float(np.ptp(span, axis=0).min())
        for name, angle in ("measured", row.angle), ("planned", row.target):
            if angle is not None:
                lines[name] = plane.stroke(x, y, angle, length)
    return lines


def profile(row: Row) -> Points | None:
    """A row's angular profile at the part's 0°, 1°, … 180°, scaled from 0 to 1."""
    if row._evidence.drawing:
        return row._evidence.drawing.profile
    plane, scores = row._evidence.plane, row._evidence.profile
    if plane is None or scores is None:
        return None
    scores = np.interp(plane.rosette.to_picture(np.arange(181)), np.arange(180), scores, period=180)
    return (scores - scores.min()) / (np.ptp(scores) or 1)
