"""The directions of a picture's fibres, each measured along the fibre itself.

The field's window blends fibres that cross in it, and gives the background between them a
direction too. A trace does neither. It starts on an edge and averages the gradient along a line,
which it turns until the average stands square on it. The gradient of the fibre that it follows
adds up, while both edges of a crossing fibre cancel, and so does noise. Its steadiness, the share
of the gradient's energy that is left in the average, tells fibres from noise and from their ends.
"""

import math
from typing import Any

import cv2
import numpy as np
from numba import float32, int32, uint64
from numpy.typing import NDArray

from houghkit._support.jit import kernel
from houghkit._support.threads import parallel

from .distribution import mean_and_order, spread_of
from .tensor import REACH, gradient

_MOST_TRACES = 20_000  # enough for the mean and the order to about a hundredth
_PIXELS_A_TRACE = 4  # closer traces repeat each other
_REACH_SIGMAS, _LEAST_REACH = 4, 8  # half a trace's length, in sigmas and in pixels
_MOST_STEPS = 64  # along half a trace
_SHADING_SIGMAS = 5  # the side of the box whose mean slope is shading
_ROUNDS = 3
_SETTLED = 0.01  # radians; after a smaller turn, the next is negligible
_MOST_TURN = 0.15  # radians a round; further, a trace would leave its fibre for a stronger one
_SHARPNESS = 12  # a trace a fifth less steady than is asked for counts a fourteenth
# Between these spreads in degrees, the error of a crossed fibre's trace ceases to matter.
_PARALLEL, _SCATTERED = 2.5, 6.0
# The steadiness then asked of a faint and of a strong trace, as shares of the typical one.
_FAINT, _STRONG = 0.9, 0.25
_CONTRASTS = 0.25, 0.55  # of a faint and a strong trace, as shares of the typical one


def trace_fibers(
    grey: NDArray[np.float32], sigma: float, known: NDArray[np.bool_], chosen: NDArray[np.bool_]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the angles and weights of traces that start on `chosen` pixels and see `known` ones.

    Edges draw traces in proportion to their slope, so a fibre counts by length and contrast.
    """
    box = np.ones((2 * REACH + 1,) * 2, np.uint8)
    valid = cv2.erode(known.view(np.uint8), box, borderType=cv2.BORDER_CONSTANT, borderValue=[0])
    gx, gy = gradient(grey)
    side = 2 * round(_SHADING_SIGMAS * max(sigma, _LEAST_REACH / _REACH_SIGMAS) / 2) + 1
    for slope in gx, gy:  # shading would turn a trace toward its own contours
        slope *= valid
        slope -= cv2.blur(slope, (side, side))
        slope *= valid
    count = min(_MOST_TRACES, 1 + grey.size // _PIXELS_A_TRACE)
    starts = _choose_starts(gx.ravel(), gy.ravel(), valid.ravel(), chosen.ravel(), count)
    reach = max(_REACH_SIGMAS * sigma, _LEAST_REACH)
    steps = min(round(reach), _MOST_STEPS)
    traces = np.empty((len(starts), 3), np.float32)
    parallel(
        lambda a, b: _follow(gx, gy, valid, starts[a:b], steps, reach / steps, traces[a:b]),
        len(starts),
        grain=1000,
    )
    degrees, steadiness, slope = traces[traces[:, 1] > 0].T
    return degrees, _weigh(degrees, steadiness, slope) if len(degrees) else steadiness


def _weigh(degrees: Any, steadiness: Any, slope: Any) -> Any:
    """Give full weight to traces that are as steady as the picture's fibres typically are.

    Among scattered fibres that test would favour the commonest direction, which is crossed least.
    There it is eased for traces as strong as a fibre's, which noise is not.
    """

    def typical(values: Any, quantile: float) -> Any:
        return np.quantile(values, quantile, weights=trust, method="inverted_cdf")

    def weights(asked: Any) -> Any:
        return np.minimum(steadiness / asked, 1) ** _SHARPNESS

    trust = (steadiness / steadiness.max()) ** 4
    usual = typical(steadiness, 0.7)
    spread = spread_of(mean_and_order(degrees, weights(usual))[1])
    eased = np.interp(slope / typical(slope, 0.5), _CONTRASTS, [_FAINT, _STRONG])
    ease = np.interp(spread, [_PARALLEL, _SCATTERED], [0, 1])
    return weights(usual * (1 + ease * (eased - 1)).astype(np.float32))


@kernel(fastmath=True)
def _choose_starts(gx: Any, gy: Any, valid: Any, chosen: Any, count: int) -> Any:
    """Return the flat indices of up to `count` pixels, evenly spaced in the slopes' running sum."""
    total = 0.0
    for at in range(len(gx)):
        total += math.sqrt(gx[at] * gx[at] + gy[at] * gy[at]) * (valid[at] & chosen[at])
    starts, found, due = np.empty(count, np.int64), 0, total / count / 2
    for at in range(len(gx)):
        due -= math.sqrt(gx[at] * gx[at] + gy[at] * gy[at]) * (valid[at] & chosen[at])
        while due < 0 and found < count:
            starts[found], found, due = at, found + 1, due + total / count
    return starts[:found]


@kernel(fastmath=True)
def _follow(
    gx: Any, gy: Any, valid: Any, starts: Any, steps: int, step: float, traces: Any
) -> None:
    """Write the angle, the steadiness and the mean slope of the trace from each start."""
    height, width = gx.shape
    xs, ys, known = gx.ravel(), gy.ravel(), valid.ravel()
    one, right, below = float32(1), uint64(1), uint64(width)
    places = np.arange(-steps, steps + 1).astype(np.float32)
    window = one - (places / float32(steps + 1)) ** 2
    whole = window.sum()
    for index, start in enumerate(starts):
        if index and start == starts[index - 1]:
            for column in range(3):
                traces[index, column] = traces[index - 1, column]
            continue
        y0, x0 = float32(start // width), float32(start % width)
        turn = math.atan2(xs[start], -ys[start])  # clockwise, as y points down
        for _ in range(_ROUNDS):
            dx, dy = float32(step * math.cos(turn)), float32(step * math.sin(turn))
            sum_x = sum_y = energy = seen = float32(0)
            for tap in range(len(window)):
                # Past the border a trace reads the border, where there is no gradient.
                u = min(max(places[tap] * dx, -x0), float32(width - 2) - x0)
                v = min(max(places[tap] * dy, -y0), float32(height - 2) - y0)
                i, j = np.floor(u), np.floor(v)
                a = uint64(start + int32(j) * width + int32(i))
                b, c, d = a + right, a + below, a + below + right
                u, v = u - i, v - j
                wa, wb, wc, wd = (one - u) * (one - v), u * (one - v), (one - u) * v, u * v
                sx = wa * xs[a] + wb * xs[b] + wc * xs[c] + wd * xs[d]
                sy = wa * ys[a] + wb * ys[b] + wc * ys[c] + wd * ys[d]
                weight = window[tap] * float32(known[a])
                sum_x, sum_y, seen = sum_x + weight * sx, sum_y + weight * sy, seen + weight
                energy += weight * (sx * sx + sy * sy)
            along, across = (sum_x * dx + sum_y * dy) / step, (sum_y * dx - sum_x * dy) / step
            if across == 0 or energy == 0:
                break
            correction = max(min(along / across, _MOST_TURN), -_MOST_TURN)
            turn -= correction
            if abs(correction) < _SETTLED:
                break
        # A trace that a border cuts to less than half is too short to be called steady.
        seen = max(seen, whole / float32(2))
        traces[index, 0] = -math.degrees(turn) % 180
        traces[index, 1] = across * across / (seen * energy) if energy else 0
        traces[index, 2] = abs(across) / seen
