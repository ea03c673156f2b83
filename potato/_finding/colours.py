"""The paper's perceptron, calibrated on one picture from the network's first guess."""

import numpy as np

from houghkit._support.jit import kernel

from .._paper.colour import Bytes
from .._paper.perceptron import SHARE, TARGET, descend, output_sums
from .network import Floats

SAMPLES = 96  # of each class
HIDDEN, EPOCHS, RATE = 4, 50, 0.3
NOISE = 8.0  # grey levels; colours that differ by less are not told apart
SURE = 3.0  # the logit that counts as a whole vote
BITS = 5  # of each channel choose a colour's place in the table

_START = np.random.default_rng(0).normal(0, 0.7, 5 * HIDDEN + 1)
_LEVELS = ((np.arange(2**BITS) + 0.5) * 2 ** (8 - BITS)).astype(np.float32)
_COLOURS = np.stack(np.meshgrid(*[_LEVELS] * 3, indexing="ij")).reshape(3, -1)


def calibrate(thumbnail: Bytes, tubers: Bytes, around: Bytes) -> Floats:
    """Return a table of votes, from -1 for a colour of the cells `around` to 1 for a tuber's."""
    places = [np.flatnonzero(mask.view(bool)) for mask in (tubers, around)]
    if not all(map(len, places)):
        return np.zeros(_COLOURS.shape[1], np.float32)
    chosen = np.concatenate([each[np.arange(SAMPLES) * len(each) // SAMPLES] for each in places])
    colours = _LEVELS[thumbnail.reshape(-1, 3)[chosen].T >> 8 - BITS]  # as the table has them
    centre = colours.mean(axis=1)
    centred = colours - centre[:, None]
    variances, axes = np.linalg.eigh(centred @ centred.T / len(chosen))
    whitening = (axes / np.sqrt(variances + NOISE**2)).T
    samples = np.zeros((SHARE + 1, len(chosen)), np.float32)
    samples[:3], samples[TARGET, :SAMPLES], samples[SHARE] = whitening @ centred, 1, 1 / len(chosen)
    weights = _START.copy()
    descend(weights, samples, 3, RATE, np.empty(EPOCHS))
    neurons = weights[:-1].reshape(HIDDEN, -1)
    neurons[:, :3] = neurons[:, :3] @ whitening
    neurons[:, 3] -= neurons[:, :3] @ centre
    return np.clip(output_sums(weights, _COLOURS, 3) / np.float32(SURE), -1, 1)


@kernel
def votes_of(rgb: Bytes, table: Floats) -> Floats:
    """Look up each pixel of a picture."""
    votes = np.empty(rgb.shape[:2], np.float32)
    pixels, flat = rgb.reshape(-1), votes.reshape(-1)
    for i in range(np.uint64(flat.size)):
        place = np.uint64(0)
        for c in range(np.uint64(3)):
            level = pixels[np.uint64(3) * i + c] >> np.uint64(8 - BITS)
            place = place << np.uint64(BITS) | level
        flat[i] = table[place]
    return votes
