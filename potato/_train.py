"""Training: from labelled pixels to a model."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _colour
from ._checks import MAX_SEED, check_count, check_plane
from ._colour import COMPONENTS, HUE, MAX_COMPONENTS, SKIN_HUE, Bytes, component_indices, to_rgb8
from ._iwo import Floats
from ._model import MAX_HIDDEN, Model
from ._perceptron import SHARE, TARGET, Samples, fit
from ._shapes import keep_tubers
from ._table import classify_all
from ._thumbnail import CELLS, shrink

OPTIMIZERS = ("iwo", "backprop")
PRESETS = ("default", "paper")
MAX_ITERATIONS = 10_000
PIXELS_A_CLASS = 5000  # taken from each picture
RAREST_CLASS = 0.3  # a rarer class is weighted up to this share
MAX_SAMPLES = 384  # colours are pooled until there are no more; one component needs at most 256
BINS = (64, 32, 16)  # along each axis, when one, two and three components are compared
WORTH_ADDING = 0.9  # a further component must shrink the classes' overlap to this share
IMAGINED = 2000  # colours of each kind that `_widen` adds
EXPOSURE, CAST = 0.4, 0.03  # log gains: the range for all channels, and each one's own scatter
SKINS = (-50, 0.15, 40), (70, 0.75, 250)  # hue (purple to greened yellow), saturation, value
NO_SKINS = (130, 0.2, 0), (250, 1, 255)  # green to blue
EXPOSED_SHARE, SKIN_SHARE = 0.2, 0.05
ATTEMPTS = 8  # trainings, of which that with the best masks is kept
JUDGED_PICTURES = 16  # a random choice of so many decides that
WHOLE_COLOUR = component_indices("Y Cb Cr")  # always a candidate: hue is noisy on grey tubers
USELESS = 0.9  # of the error of always answering the same
SHAPES_FIT = 0.9  # shapes are checked if that would keep this share of the training masks

Mask = NDArray[np.bool_]
Labelled = tuple[Bytes, Bytes]


class Pixels(NamedTuple):
    """What is trained on."""

    colours: Bytes
    potato: Mask
    shares: Floats  #: they sum to 1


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
        A mask has the wrong size, the masks show one class only, or colour does not tell them apart.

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
    hidden = check_count("hidden", hidden, 1, MAX_HIDDEN)
    iterations = check_count("iterations", iterations, 1, MAX_ITERATIONS)
    seed = check_count("seed", seed, 0, MAX_SEED)
    automatic = isinstance(components, str) and components.lower() == "auto"
    chosen = [] if automatic else component_indices(components)

    pixels, thumbnails, shapes = _gather(pairs(images, masks), preset == "default", seed)
    if automatic and preset == "paper":
        chosen = [int(np.argmin(list(_colour.spreads(pixels.colours[pixels.potato]).values())))]
    colours, potato, shares = _widen(pixels, seed) if shapes else pixels
    values = np.ascontiguousarray(_colour.components(colours).T)
    values[HUE] += 128 - SKIN_HUE
    choices = [chosen] if chosen else [_best_separating(values, potato, shares), WHOLE_COLOUR]

    def attempt(number: int) -> Model:
        inputs = choices[number % len(choices)]
        samples, centre, whitening = _pool(values[inputs], potato, shares)
        start = (seed * ATTEMPTS + number) % MAX_SEED
        weights, history = fit(samples, len(inputs), hidden, optimizer, iterations, start)
        neurons = weights[:-1].reshape(hidden, -1)
        neurons[:, :-2] = neurons[:, :-2] @ whitening  # so that the model takes plain components
        neurons[:, -2] -= neurons[:, :-2] @ centre
        names = tuple(COMPONENTS[index] for index in inputs)
        return Model(names, neurons.tolist(), weights[-1], shapes, tuple(history.tolist()))

    # The error counts a grey rail as much as a grey tuber, which only the finished masks can tell.
    several = shapes and sum(mask.size for _, mask in thumbnails) > CELLS / 2
    model = (
        min(map(attempt, range(ATTEMPTS)), key=partial(_loss, thumbnails))
        if several
        else attempt(0)
    )
    if model.history[-1] > USELESS * (shares @ potato) * (shares @ ~potato):
        raise ValueError(
            f"potato and background do not differ in {', '.join(model.components)}: "
            "check that the masks fit the pictures"
        )
    return model


def _loss(thumbnails: list[Labelled], model: Model) -> float:
    """Return the share of the true area by which the model's masks err, plus its own error."""
    wrong = sum(
        np.count_nonzero(keep_tubers(classify_all(rgb, model)).mask != mask)
        for rgb, mask in thumbnails
    )
    return wrong / max(sum(np.count_nonzero(mask) for _, mask in thumbnails), 1) + model.history[-1]


def pairs(images: Iterable[Any], masks: Iterable[Any]) -> Iterator[tuple[Bytes, Mask]]:
    """Yield each picture with its mask, both checked."""
    if isinstance(masks, np.ndarray) and masks.ndim == 2:
        images, masks = [images], [masks]
    number = 0
    for number, (image, mask) in enumerate(zip_longest(images, masks), 1):
        if image is None or mask is None:
            raise ValueError(f"each picture needs one mask, but pair {number} is incomplete")
        try:
            rgb = to_rgb8(image)
            yield rgb, check_plane(mask, rgb.shape)
        except ValueError as error:
            raise ValueError(f"picture {number}: {error}") from None
    if number == 0:
        raise ValueError("there are no pictures")


def _gather(
    labelled: Iterable[tuple[Bytes, Mask]], try_shapes: bool, seed: int
) -> tuple[Pixels, list[Labelled], bool]:
    """Sample pixels and thumbnails, and tell whether the masks show tubers."""
    random = np.random.default_rng(seed)
    colours, classes, weights = [], [], []
    thumbnails: list[tuple[float, Labelled]] = []
    drawn = kept = 0
    for rgb, mask in labelled:
        stride = 1 + mask.size // 500_000
        offset = int(random.integers(stride))
        flat = mask.ravel()[offset::stride]
        for potato in (False, True):
            places = np.flatnonzero(flat == potato)
            share = len(places) / len(flat)
            if len(places) > PIXELS_A_CLASS:
                places = random.choice(places, PIXELS_A_CLASS, replace=False)
            colours.append(rgb.reshape(-1, 3)[places * stride + offset])
            classes.append(np.full(len(places), potato))
            weights.append(np.full(len(places), share / max(len(places), 1)))
        if try_shapes and flat.any() and not flat.all():
            small = shrink(mask.view(np.uint8))
            drawn += np.count_nonzero(small)
            kept += np.count_nonzero(keep_tubers(small).mask & small)
            thumbnails.append((random.random(), (shrink(rgb), small)))
            thumbnails = sorted(thumbnails, key=lambda entry: entry[0])[:JUDGED_PICTURES]
    is_potato, shares = np.concatenate(classes), np.concatenate(weights)
    if is_potato.all() or not is_potato.any():
        missing = "background" if is_potato.any() else "potato"
        raise ValueError(f"the training data has one class only: it shows no {missing}")
    totals = np.bincount(is_potato, shares)
    wanted = np.clip(totals / totals.sum(), RAREST_CLASS, 1 - RAREST_CLASS)
    shares *= (wanted / totals)[is_potato.view(np.uint8)]
    shapes = try_shapes and bool(kept >= SHAPES_FIT * drawn)
    return Pixels(np.concatenate(colours), is_potato, shares), [t for _, t in thumbnails], shapes


def _widen(pixels: Pixels, seed: int) -> Pixels:
    """Add what a rig will meet some day: other exposures, other varieties, and green and blue.

    They weigh little, so they decide only the colours on which the pictures are silent.
    """
    random = np.random.default_rng(seed)
    colours, potato, shares = pixels
    drawn = random.choice(len(colours), IMAGINED, p=shares)
    gains = np.exp(
        random.uniform(-EXPOSURE, EXPOSURE, (IMAGINED, 1)) + random.normal(0, CAST, (IMAGINED, 3))
    )
    exposed = np.minimum(colours[drawn] * gains, 255)
    hsv = np.array([random.uniform(*box, (IMAGINED, 3)) for box in (SKINS, NO_SKINS)], np.float32)
    hsv[..., 0] %= 360
    imagined = np.concatenate([exposed, *cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)]).astype(np.uint8)
    added = np.repeat([EXPOSED_SHARE, SKIN_SHARE, SKIN_SHARE], IMAGINED) / IMAGINED
    return Pixels(
        np.concatenate([colours, imagined]),
        np.concatenate([potato, potato[drawn], np.repeat([True, False], IMAGINED)]),
        np.concatenate([(1 - added.sum()) * shares, added]),
    )


def _best_separating(values: Bytes, potato: Mask, shares: Floats) -> list[int]:
    """Add components one by one, each time that which leaves the classes' histograms least overlap."""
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
