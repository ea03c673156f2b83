"""Training: from labelled pixels to a model."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from houghkit._support.checks import check_range

from .._checks import MAX_SEED
from .._finding.guess import Guess
from .._finding.thumbnail import CELLS
from . import colour as _colour
from .colour import COMPONENTS, HUE, MAX_COMPONENTS, Bytes, component_indices
from .iwo import Floats
from .kernels import SKIN_HUE
from .model import MAX_HIDDEN, Model
from .perceptron import SHARE, TARGET, Samples, fit
from .pixels import Labelled, Mask, Pixels, gather, pairs, widen
from .table import classify_all

OPTIMIZERS = ("iwo", "backprop")
PRESETS = ("default", "paper")
MAX_ITERATIONS = 10_000
MAX_SAMPLES = 384  # colours are pooled until there are no more; one component needs at most 256
BINS = (64, 32, 16)  # along each axis, when one, two and three components are compared
WORTH_ADDING = 0.9  # a further component must shrink the classes' overlap to this share
ATTEMPTS = 12  # trainings, of which that with the best masks is kept
WHOLE_COLOUR = component_indices("Y Cb Cr")  # always a candidate: hue is noisy on grey tubers
PROP_RED, PROP_WARMTH = 90, 1.25  # red, and red over blue, that no shadow reaches
ERROR_WEIGHT = 2  # against the masks' error: only this one covers the imagined colours
USELESS = 0.9  # of the error of always answering the same


def train(
    images: Iterable[ArrayLike],
    masks: Iterable[ArrayLike],
    *,
    components: str | Iterable[str] = "auto",
    optimizer: str = "iwo",
    hidden: int = 5,
    seed: int = 0,
    iterations: int = 200,
    preset: str = "default",
) -> Model:
    """Train a perceptron to tell potato from background on one rig.

    Parameters
    ----------
    images : iterable of (H, W, 3) arrays, or one such array
        They are read one at a time, so a generator keeps memory flat.
    masks : iterable of (H, W) arrays, or one such array
        True on potato. For a patch of one class, all True or all False.
    components : "auto", or one to three of `COMPONENTS`
        "auto" picks those that separate the classes best.
    optimizer : {"iwo", "backprop"}
        Weeds or back-propagation, on the same mean squared error.
    hidden : int
        Hidden neurons, 1 to 64.
    seed, iterations : int
    preset : {"default", "paper"}
        With "paper", "auto" means the one component of least spread on potato, and `segment` will
        do exactly the paper's steps.

    Raises
    ------
    ValueError
        A mask has the wrong size, the masks show one class only, or colour cannot tell the two.

    Examples
    --------
    >>> from potato import make_scene, score, segment
    >>> model = train(*make_scene("blue", seed=0))
    >>> rgb, truth = make_scene("blue", seed=1)
    >>> score(segment(rgb, model), truth).iou > 0.95
    True
    """
    for name, value, known in ("optimizer", optimizer, OPTIMIZERS), ("preset", preset, PRESETS):
        if value not in known:
            raise ValueError(f"{name} must be {' or '.join(known)}, got {value!r}")
    hidden = check_range("hidden", hidden, 1, MAX_HIDDEN)
    iterations = check_range("iterations", iterations, 1, MAX_ITERATIONS)
    seed = check_range("seed", seed, 0, MAX_SEED)
    automatic = isinstance(components, str) and components.lower() == "auto"
    chosen = [] if automatic else component_indices(components)

    pixels, thumbnails, shapes, background = gather(pairs(images, masks), preset == "default", seed)
    if automatic and preset == "paper":
        chosen = [int(np.argmin(list(_colour.spreads(pixels.colours[pixels.potato]).values())))]
    colours, potato, shares = widen(pixels, seed) if shapes else pixels
    values = np.ascontiguousarray(_colour.components(colours).T)
    values[HUE] += 128 - SKIN_HUE
    choices = [chosen] if chosen else [_best_separating(values, potato, shares), WHOLE_COLOUR]

    def attempt(number: int) -> Model:
        inputs = choices[number % len(choices)]
        weighed = _discount_props(values, potato, shares) if number >= ATTEMPTS / 2 else shares
        samples, centre, whitening = _pool(values[inputs], potato, weighed)
        start = (seed * ATTEMPTS + number) % MAX_SEED
        weights, history = fit(samples, len(inputs), hidden, optimizer, preset, iterations, start)
        neurons = weights[:-1].reshape(hidden, -1)
        neurons[:, :-2] = neurons[:, :-2] @ whitening  # so that the model takes plain components
        neurons[:, -2] -= neurons[:, :-2] @ centre
        names = tuple(COMPONENTS[index] for index in inputs)
        return Model(
            names,
            tuple(map(tuple, neurons)),
            weights[-1],
            shapes,
            tuple(history.tolist()),
            background,
        )

    # The error counts a grey rail as much as a grey tuber, which only the finished masks can tell.
    several = shapes and sum(mask.size for _, mask in thumbnails) > CELLS / 2
    model = (
        min(map(attempt, range(ATTEMPTS)), key=partial(_loss, thumbnails))
        if several
        else attempt(0)
    )
    if _is_useless(model, pixels):
        raise ValueError(
            f"potato and background do not differ in {', '.join(model.components)}: "
            "check that the masks fit the pictures"
        )
    return model


def _is_useless(model: Model, pixels: Pixels) -> bool:
    """Tell whether a model is hardly better than always giving the same answer."""
    share = pixels.shares @ pixels.potato
    if not model.shapes:
        return bool(model.history[-1] > USELESS * share * (1 - share))
    wrong = classify_all(pixels.colours[None], model)[0] != pixels.potato  # none of them imagined
    return bool(pixels.shares @ wrong > USELESS * min(share, 1 - share))


def _discount_props(values: Bytes, potato: Mask, shares: Floats) -> Floats:
    """Give little weight to well-lit background of skin colour: rulers and labels go by shape."""
    red, blue = values[COMPONENTS.index("R")], values[COMPONENTS.index("B")]
    weighed = np.where(~potato & (red > PROP_RED) & (red > PROP_WARMTH * blue), 0.02, 1) * shares
    return weighed / weighed.sum()


def _loss(thumbnails: list[Labelled], model: Model) -> float:
    """Return the share of the true area by which the model's masks err, plus its own error."""
    wrong = sum(
        np.count_nonzero(Guess(rgb, classify_all(rgb, model)).tubers != mask)
        for rgb, mask in thumbnails
    )
    return (
        wrong / max(sum(np.count_nonzero(mask) for _, mask in thumbnails), 1)
        + ERROR_WEIGHT * model.history[-1]
    )


def _best_separating(values: Bytes, potato: Mask, shares: Floats) -> list[int]:
    """Add components one by one: each time that which parts the classes' histograms most."""
    chosen: list[int] = []
    least = np.inf
    for bins in BINS[:MAX_COMPONENTS]:
        binned = (values // (256 // bins)).astype(np.intp)
        cells = potato.astype(np.intp)
        for index in chosen:
            cells = cells * bins + binned[index]
        overlaps = []
        for candidate in binned:
            counts = np.bincount(cells * bins + candidate, shares, 2 * bins ** (len(chosen) + 1))
            overlaps.append(np.sqrt(counts.reshape(2, -1).prod(axis=0)).sum())  # Bhattacharyya's
        best = int(np.argmin(overlaps))
        if best in chosen or overlaps[best] >= WORTH_ADDING * least:
            break
        chosen.append(best)
        least = overlaps[best]
    return chosen


def _pool(values: Bytes, potato: Mask, shares: Floats) -> tuple[Samples, Floats, Floats]:
    """Pool the pixels into a weighted histogram, with uncorrelated inputs of unit variance.

    Return it with the centre and the matrix that make such inputs of components.
    """
    centre = values @ shares
    centred = values - centre[:, None]
    variances, axes = np.linalg.eigh((centred * shares) @ centred.T)
    whitening = (axes / np.sqrt(np.maximum(variances, 1))).T  # a grey level is only rounding
    inputs = whitening @ centred
    if len(values) == 1:
        cells = values[0].astype(np.intp)
    else:
        for width in 0.1 * 1.25 ** np.arange(40):
            steps = np.clip(inputs / width + 32, 0, 63).astype(np.intp)
            keys = np.ravel_multi_index((potato, *steps), (2,) + (64,) * len(steps))
            if len(np.unique(keys)) <= MAX_SAMPLES:
                break
        cells = np.unique(keys, return_inverse=True)[1]
    totals = np.bincount(cells, shares)
    used = np.flatnonzero(totals)
    samples = np.zeros((SHARE + 1, -(-len(used) // 32) * 32), np.float32)  # whole vectors
    for row, quantity in [*enumerate(inputs), (TARGET, potato)]:
        samples[row, : len(used)] = np.bincount(cells, shares * quantity)[used] / totals[used]
    samples[SHARE, : len(used)] = totals[used]
    return samples, centre, whitening
