"""Edge maps with known segments, and the score of the segments found in them."""

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

END_TOLERANCE = 4  # pixels


def drawn(seed, shape=(256, 256), count=8, missing=0.1, noise=0.01, thickness=1):
    """Return an edge map of segments of 40 to 115 pixels, which may cross, and their ends."""
    rng = np.random.default_rng(seed)
    canvas, truth = np.zeros(shape, np.uint8), []
    while len(truth) < count:
        start, turn = rng.uniform(0, shape[::-1]), rng.uniform(0, 2 * np.pi)
        ends = np.rint(
            [start, start + rng.uniform(40, 115) * np.array([np.cos(turn), np.sin(turn)])]
        )
        if (ends >= 0).all() and (ends < shape[::-1]).all():
            cv2.line(canvas, *ends.astype(int).tolist(), 1, thickness)
            truth.append(ends)
    edges = (canvas > 0) & (rng.random(shape) >= missing) | (rng.random(shape) < noise)
    return edges.astype(np.uint8), np.array(truth)


def f1(pairs):
    """Return the F1 score over (found, true) pairs of ends. A true segment counts once."""
    matched = total = 0
    for found, truth in pairs:
        found = np.reshape(found, (-1, 1, 2, 2))
        errors = (np.linalg.norm(found - t, axis=-1).max(axis=-1) for t in (truth, truth[:, ::-1]))
        near = np.minimum(*errors) <= END_TOLERANCE
        matched += near[linear_sum_assignment(near, maximize=True)].sum()
        total += sum(near.shape)
    return 2 * matched / total
