"""How each cell of a thumbnail differs from the belt, and which cells that makes an object's.

A shadow keeps the belt's tint and changes only its light, so the two are measured apart.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from .._paper.colour import Bytes
from .._tubers.split import Depths, Labels, depth_of, split
from .belt import Belt, Field
from .thumbnail import SQUARE

DIM = 50.0  # grey levels added to divisors, so that noise in the dark counts for little
BLACK = 4.0  # and to each channel, so that pure black has a tint: none
LEAST_TINT, LEAST_LIGHT = 0.04, 0.18  # smaller differences never count
TINT_NOISES, LIGHT_NOISES = 3.5, 4.5  # nor do those under so many of the belt's median ones
BRIGHT_SAY, DARK_SAY = 0.3, 0.15  # against tint's 1: glare and shadows change the light too
CLEAR_TINT = 0.45  # in a tuber with so much, darkness has no say at all
SHADED = 0.72  # what is darker, beside its tuber, is likely shadow, tinted by light off the skin
SHADE_TINT = 0.06  # the belt in shadow strays less from its own tint
DEEP_SHADOW = -0.6  # what is darker than this beside the belt may be rot, or a black tuber
LIKE_ENOUGH = 0.4  # of the way from the belt to the middle of the object
LOBE_NECK = 0.85  # generous, so that touching tubers of two colours are each their own measure
GLARE_SLOPE = 12  # grey levels across three cells; an object's edge is steeper
GLARE_WARMTH = 8  # glare adds no more red than blue, beyond so many grey levels
GLARE_AREA = 0.005  # of the picture; less does no harm, and ten times as much is open belt
# By how much green exceeds 1.3 red + 8, and blue 1.6 red + 8: beyond greened and purple skin.
FOREIGN_EXCESS = np.array([[-1.3, 1, 0, -8], [-1.6, 0, 1, -8], [0, 0, 0, 0]], float32)


class Contrast(NamedTuple):
    """A thumbnail beside its belt."""

    belt: Bytes  #: the belt's colour at each cell
    tint: Field  #: the sine of the angle between the two colours
    light: Field  #: from -1, far darker than the belt, to 1, far brighter
    tint_noise: float  #: the median of either on the bare belt
    light_noise: float
    differs: Bytes  #: 1 where a cell is not bare belt
    foreign: Bytes  #: 1 where it is bluer or greener than any skin


def compare(smooth: Bytes, edges: Bytes, belt: Belt) -> Contrast:
    """Measure a smoothed thumbnail against its belt."""
    colour = cv2.resize(cv2.convertScaleAbs(belt.colour), smooth.shape[1::-1])
    tint, light = np.empty((2, *smooth.shape[:2]), float32)
    glare = np.empty(tint.shape, np.uint8)
    _compare(*(each.ravel() for each in (smooth, edges, colour, tint, light, glare)))
    noises = []
    for measure in (tint, light):
        sample = cv2.resize(measure, belt.bare.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        ranked = np.sort(np.abs(sample[belt.bare]))
        noises.append(float(ranked[len(ranked) // 2]))
    differs = tint > max(LEAST_TINT, TINT_NOISES * noises[0])
    differs |= np.abs(light) > max(LEAST_LIGHT, LIGHT_NOISES * noises[1])
    foreign = _foreign(smooth)
    differs &= (foreign & _foreign(colour)) == 0  # shade or mud on a blue or green belt
    _drop_glare(differs, glare.view(bool))
    return Contrast(colour, tint, light, noises[0], noises[1], differs.view(np.uint8), foreign)


def _foreign(picture: Bytes) -> Bytes:
    excess: Bytes = cv2.transform(picture, FOREIGN_EXCESS)
    return ((excess[..., 0] | excess[..., 1]) > 0).view(np.uint8)


def _drop_glare(differs: NDArray[np.bool_], glare: NDArray[np.bool_]) -> None:
    """Give back to the belt what brightens out of it without an edge."""
    if np.count_nonzero(glare & differs) > GLARE_AREA * differs.size:
        count, labels = cv2.connectedComponents((glare | ~differs).view(np.uint8), connectivity=4)
        bare = np.bincount(labels[~differs], minlength=count) > 10 * GLARE_AREA * differs.size
        differs &= ~bare.take(np.asarray(labels, np.intp))


def nearer(first: Contrast, second: Contrast, on_first: Bytes, on_second: Bytes) -> Contrast:
    """Measure each cell against the one of two surfaces that it lies on, or else resembles more."""
    may = [cv2.resize(each, first.tint.shape[::-1]).view(bool) for each in (on_first, on_second)]
    gaps = [each.differs * (each.tint + DARK_SAY * np.abs(each.light)) for each in (first, second)]
    other = may[1] & (~may[0] | (gaps[1] < gaps[0]))
    return Contrast(
        np.where(other[..., None], second.belt, first.belt),
        np.where(other, second.tint, first.tint),
        np.where(other, second.light, first.light),
        min(first.tint_noise, second.tint_noise),
        min(first.light_noise, second.light_noise),
        np.where(other, second.differs, first.differs),
        first.foreign,
    )


def objects(contrast: Contrast) -> Bytes:
    """Return the cells that differ from the belt as the middle of their own object does.

    So a tan tuber sheds its shadow, which is dark but not tan, and a black one stays whole.
    """
    depth = depth_of(np.ascontiguousarray(contrast.differs[::2, ::2]))
    labels, radii = split(depth, LOBE_NECK, knob=0.01)
    mask = np.zeros_like(contrast.differs)
    _select(*contrast[1:6], labels, depth, len(radii), mask)
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, SQUARE)
    # Enclosed shadow may be a gap among tubers: the shapes around it will tell.
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    holes = cv2.drawContours(np.zeros_like(mask), outlines, -1, 1, cv2.FILLED) > mask
    holes &= (contrast.tint < SHADE_TINT) & (contrast.light > DEEP_SHADOW) & (contrast.light < 0)
    _bridge(contrast.differs & ~holes, labels, mask)
    return mask


@kernel(fastmath=True)
def _compare(
    picture: Bytes, edges: Bytes, belt: Bytes, tint: Field, light: Field, glare: Bytes
) -> None:
    for i in range(len(tint)):
        own = its = along = float32(0)
        for channel in range(3):
            here = float32(picture[3 * i + channel]) + float32(BLACK)
            there = float32(belt[3 * i + channel]) + float32(BLACK)
            own, its, along = own + here * here, its + there * there, along + here * there
        across = np.sqrt(max(own - along * along / its, float32(0)))
        own, its = np.sqrt(own), np.sqrt(its)
        tint[i] = across / (own + float32(DIM))
        light[i] = (own - its) / (max(own, its) + float32(DIM))
    for i in range(len(tint)):
        red = np.int32(picture[3 * i]) - np.int32(belt[3 * i])
        blue = np.int32(picture[3 * i + 2]) - np.int32(belt[3 * i + 2])
        gentle = max(edges[3 * i], edges[3 * i + 1]) < GLARE_SLOPE
        glare[i] = gentle & (light[i] > 0) & (red - blue < GLARE_WARMTH + red // 8)


@kernel
def _select(
    tint: Field,
    light: Field,
    tint_noise: float,
    light_noise: float,
    differs: Bytes,
    labels: Labels,
    depth: Depths,
    count: int,
    mask: Bytes,
) -> None:
    """`labels` and `depth` describe the lobes of `differs` at half its size."""

    def evidence(y: int, x: int) -> tuple[float, float, float]:
        bright = max(light[y, x] - 2 * light_noise, 0.0)
        dark = max(-light[y, x] - 2 * light_noise, 0.0)
        return max(tint[y, x] - tint_noise, 0.0), BRIGHT_SAY * bright, DARK_SAY * dark

    rows, columns = labels.shape
    middles, totals, shade = np.zeros((count, 3)), np.zeros(count), np.zeros(count)
    for y in range(rows):
        for x in range(columns):
            label = labels[y, x]
            if label:
                weight, found = depth[y, x] ** 2, evidence(2 * y, 2 * x)
                for k in range(3):
                    middles[label, k] += weight * found[k]
                totals[label] += weight
                shade[label] += weight * SHADED * (1 + min(light[2 * y, 2 * x], 0.0))
    for label in range(1, count):  # each becomes the weights that give the middle a score of 1
        tinted, bright, dark = middles[label, 0], middles[label, 1], middles[label, 2]
        heeded = dark * max(1 - tinted / totals[label] / CLEAR_TINT, 0.0)
        scale = totals[label] / (tinted**2 + bright**2 + heeded * dark + 1e-12)
        middles[label, 0], middles[label, 1] = scale * tinted, scale * bright
        middles[label, 2] = scale * heeded
        shade[label] /= totals[label]
    for y in range(tint.shape[0]):
        for x in range(tint.shape[1]):
            if differs[y, x]:
                label = labels[y // 2, x // 2]
                if label == 0:
                    label = labels[min((y + 1) // 2, rows - 1), min((x + 1) // 2, columns - 1)]
                found, score = evidence(y, x), 0.0
                for k in range(3):
                    score += found[k] * middles[label, k]
                if label and 1 + light[y, x] < shade[label]:
                    score *= ((1 + light[y, x]) / shade[label]) ** 3
                mask[y, x] = score > LIKE_ENOUGH


@kernel
def _bridge(differs: Bytes, labels: Labels, mask: Bytes) -> None:
    """Add what is not belt and lies, in a row or column, between one lobe's cells: rot, cracks."""
    height, width = mask.shape
    above, above_label = np.zeros(width, np.int64), np.zeros(width, np.int64)
    for y in range(height):
        left = left_label = 0
        for x in range(width):
            label = labels[y // 2, x // 2]
            if not differs[y, x]:
                left_label = above_label[x] = 0
            elif mask[y, x]:
                if label and left_label == label:
                    for between in range(left + 1, x):
                        mask[y, between] = 1
                if label and above_label[x] == label:
                    for between in range(above[x] + 1, y):
                        mask[between, x] = 1
                left, above[x] = x, y
                left_label = above_label[x] = label
