"""Time potato training, the weed optimiser and segmentation beside their peers."""

import argparse
import warnings
from importlib.util import find_spec
from itertools import cycle

import cv2
import numba
import numpy as np
from _timing import best_times, print_table
from scipy import ndimage, optimize

import potato

LAYOUTS = [
    ("apart", 12),
    ("touching", 12),
    ("crowded", 100),
    ("packed", 500),
]  # and their numbers of tubers
SQUARE = np.ones((5, 5), np.uint8)


@numba.njit
def sphere(x):
    total = 0.0
    for value in x:
        total += value * value
    return total


def row(task, peer, ours, theirs, budget, note=""):
    times = best_times({"ours": ours, "peer": theirs}, budget)
    milliseconds = (f"{1e3 * seconds:.3g}" for seconds in times.values())
    return task, peer, *milliseconds, f"{times['peer'] / times['ours']:.2f}", note


def ten_thousand_pixels(seed):
    rgb, mask = potato.make_scene("white", skins=("tan", "red", "purple"), seed=seed)
    places = np.random.default_rng(seed).choice(mask.size, (100, 100), replace=False)
    return rgb.reshape(-1, 3)[places], mask.ravel()[places]


def inputs(rgb, names):
    columns = [potato.COMPONENTS.index(name) for name in names]
    return (potato.components(rgb)[..., columns].reshape(-1, len(names)) - 128.0) / 32


def fit_scikit_learn(values, mask):
    from sklearn.neural_network import MLPClassifier

    with warnings.catch_warnings(action="ignore"):  # it may stop at its limit of 200 iterations
        network = MLPClassifier((5,), activation="logistic", solver="lbfgs", random_state=0)
        return network.fit(values, mask.ravel())


def training(names, budget):
    (rgb, mask), (other, truth) = ten_thousand_pixels(0), ten_thousand_pixels(1)
    values = inputs(rgb, names)
    ours = potato.classify(other, potato.train(rgb, mask, components=names))
    theirs = fit_scikit_learn(values, mask).predict(inputs(other, names))
    return row(
        f"IWO training, 10,000 pixels, {' '.join(names)}",
        "`MLPClassifier`",
        lambda: potato.train(rgb, mask, components=names),
        lambda: fit_scikit_learn(values, mask),
        budget,
        f"accuracy {(ours == truth).mean():.4f}, peer {(theirs == truth.ravel()).mean():.4f}",
    )


def optimiser(budget):
    bounds = np.full(30, -5.0), np.full(30, 5.0)
    calls = {
        "ours": lambda: potato.iwo(sphere, *bounds),
        "peer": lambda: optimize.differential_evolution(
            sphere, optimize.Bounds(*bounds), maxiter=10, polish=False, seed=0
        ),
    }
    each = [seconds / calls[name]().nfev for name, seconds in best_times(calls, budget).items()]
    milliseconds = (f"{1e3 * seconds:.3g}" for seconds in each)
    task = "`iwo`, 30-D sphere, an evaluation"
    return task, "`differential_evolution`", *milliseconds, f"{each[1] / each[0]:.2f}", ""


def with_opencv(rgb, table):
    mask = cv2.LUT(cv2.extractChannel(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb), 1), table)
    outside = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    cv2.floodFill(outside, None, (0, 0), 2)
    mask = cv2.compare(outside[1:-1, 1:-1], 2, cv2.CMP_NE)
    return cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_OPEN, SQUARE), cv2.MORPH_CLOSE, SQUARE)


def with_scikit_learn(rgb, network):
    cr = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)[..., 1]
    mask = network.predict((cr.reshape(-1, 1) - 128.0) / 32).reshape(cr.shape)
    mask = ndimage.binary_opening(ndimage.binary_fill_holes(mask), SQUARE)
    return ndimage.binary_closing(mask, SQUARE)


def segmentation(shape, budget):
    rgb, mask = potato.make_scene("blue", seed=0)
    models = {
        "default model": potato.train(rgb, mask),
        "paper's model": potato.train(rgb, mask, preset="paper", components="Cr"),
    }
    network = fit_scikit_learn(inputs(rgb[::4, ::4], ["Cr"]), mask[::4, ::4]) if SKLEARN else None
    table = (np.arange(256) > 125).astype(np.uint8)
    size = f"{shape[0] * shape[1] / 1e6:.2g} MP"
    for layout, count in LAYOUTS[: 4 if budget else 1]:
        picture, _ = potato.make_scene(
            "blue", count, shape=shape, touching=layout != "apart", seed=1
        )
        frames = cycle([picture, picture[::-1].copy()])  # not always the one in the cache

        def ours(model, frames=frames):
            return lambda: potato.segment(next(frames), model)

        def opencv(frames=frames):
            return with_opencv(next(frames), table)

        def scikit_learn(frames=frames):
            return with_scikit_learn(next(frames), network)

        for name, model in models.items():
            yield row(f"`segment`, {name}, {size}, {layout}", "OpenCV", ours(model), opencv, budget)
        task, default = f"{size}, {layout}", ours(models["default model"])
        if layout != "packed":  # these are too small to be counted without a model
            yield row(f"`segment`, no model, {task}", "OpenCV", ours(None), opencv, budget)
        if network and layout == "apart":
            yield row(f"`segment`, default model, {task}", "scikit-learn", default, scikit_learn, 0)


def measuring(shape, budget):
    from skimage.measure import label, regionprops_table

    rgb, mask = potato.make_scene("blue", 12, shape=shape, seed=1)
    wanted = ("centroid", "area", "feret_diameter_max", "perimeter", "intensity_mean")
    return row(
        f"`tubers`, {mask.size / 1e6:.2g} MP",
        "`regionprops`",
        lambda: potato.tubers(mask, rgb),
        lambda: regionprops_table(label(mask), rgb, properties=wanted),
        budget,
    )


def rows(quick):
    budget = 0 if quick else 0.4
    shapes = [(240, 320)] if quick else [(1000, 1500), (3000, 4000)]
    if SKLEARN:
        for names in [["Cr"]] if quick else [["Cr"], ["Y", "Cb", "Cr"]]:
            yield training(names, budget)
    yield optimiser(budget)
    for shape in shapes:
        yield from segmentation(shape, budget)
    yield measuring(shapes[0], budget)


SKLEARN = find_spec("sklearn") is not None

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs, timed once")
    header = ["Task", "Beside", "Ours, ms", "Beside, ms", "Times as fast", "Note"]
    print_table(header, rows(parser.parse_args().quick))
