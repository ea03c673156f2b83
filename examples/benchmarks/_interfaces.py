"""What everything.py times. A case is (name, our call, the equivalent's name, its call or None)."""

from functools import cached_property, partial

import cv2
import numpy as np
from scipy import ndimage, optimize, stats
from skimage import feature, measure, transform

import baselines
import fiber
import houghkit
import houghkit.skimage
import potato
from houghkit._support.files import write_image

COMMANDS = [
    "fiber inspect {folder}/plies",
    "fiber inspect --target 30 --report r.html {folder}/plies --overwrite",
    "fiber inspect --method attnorm_dhn {folder}/plies",
    "fiber map {folder}/plies/0.png --csv {folder}/grid.csv",
    "fiber synth {folder}/set --count 8 --kind both --size {size}",
    "fiber evaluate {folder}/set",
    "fiber train {folder}/net.safetensors --data {folder}/set --steps 4 --batch 2",
    "potato segment {folder}/rig/images --out {folder}/found",
    "potato train {folder}/rig --out {folder}/rig.json",
    "potato evaluate {folder}/rig --model {folder}/rig.json",
]


class Inputs:
    """One size of picture, in the forms that users bring."""

    def __init__(self, shape, folder):
        self.shape, self.folder = shape, folder
        self.rgb, _ = fiber.make_scene("longline", 30, size=shape, seed=91, color=True)
        self.grey = cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)
        self.deep_rgb = self.rgb * np.uint16(257)
        self.strided = np.asfortranarray(self.grey / 255)[::-1]  # float64
        self.mask = np.tri(*shape, shape[1] // 2, dtype=bool)
        self.edges = (cv2.Canny(self.grey, 60, 120) > 0)[:, ::-1]
        write_image(folder / "deep.png", self.deep_rgb)
        write_image(folder / "photo.jpg", self.rgb)
        write_image(folder / "mask.png", self.mask)

    @cached_property
    def belt(self):
        return potato.make_scene("green", 7, shape=self.shape, touching=True, seed=91)

    def write_folders(self):
        for i in range(8):
            write_image(self.folder / f"plies/{i}.png", self.rgb)
        for i in range(2):
            write_image(self.folder / f"rig/images/{i}.png", self.belt[0])
            write_image(self.folder / f"rig/masks/{i}.png", self.belt[1])


def plain_bins(grid):
    y, x = np.indices(grid.shape) - np.array(grid.origin)[:, None, None]
    for theta in grid.theta:
        yield np.rint(x * np.cos(theta) + y * np.sin(theta)).astype(int) + grid.n_rho // 2


def plain_hough(grid, weights):
    return [np.bincount(bins.ravel(), weights.ravel(), grid.n_rho) for bins in plain_bins(grid)]


def core(given):
    def read(name):
        return cv2.imread(given.folder / name, cv2.IMREAD_UNCHANGED)

    grid = houghkit.Grid(given.shape)
    votes = houghkit.hough(given.edges, grid)
    space = transform.hough_line(given.edges)
    turns = given.strided.ravel() * 180
    for name, label in ("deep.png", "16-bit PNG"), ("photo.jpg", "JPEG"):
        yield (
            f"`read_image`, {label}",
            partial(houghkit.read_image, given.folder / name),
            "`imread`, to RGB",
            lambda name=name: cv2.cvtColor(read(name), cv2.COLOR_BGR2RGB),
        )
    yield (
        "`read_mask`",
        partial(houghkit.read_mask, given.folder / "mask.png"),
        "`imread` > 127",
        lambda: read("mask.png") > 127,
    )
    yield (
        "`hough`, 16-bit RGB",
        partial(houghkit.hough, given.deep_rgb),
        "`bincount`",
        partial(plain_hough, grid, given.grey),
    )
    yield (
        "`hough`, strided float64, masked, normalized",
        partial(houghkit.hough, given.strided, normalize=True, mask=given.mask),
        "`bincount`",
        partial(plain_hough, grid, given.strided),
    )
    yield "`Grid.lengths`", lambda: houghkit.Grid(given.shape).lengths, "", None
    yield (
        "`backproject`, float64",
        partial(houghkit.backproject, votes, grid),
        "indexing",
        lambda: sum(row[bins] for row, bins in zip(votes, plain_bins(grid), strict=True)),
    )
    for name, ours in [
        ("`find_lines`", partial(houghkit.find_lines, votes, grid)),
        ("`skimage.hough_line_peaks`", partial(houghkit.skimage.hough_line_peaks, *space)),
    ]:
        yield name, ours, "scikit-image", partial(transform.hough_line_peaks, *space)
    yield (
        "`skimage.hough_line`, strided",
        partial(houghkit.skimage.hough_line, given.edges),
        "scikit-image",
        partial(transform.hough_line, given.edges),
    )
    yield (
        "`angles.mean`, a value a pixel",
        partial(houghkit.angles.mean, turns),
        "`circmean`",
        partial(stats.circmean, turns, 180),
    )
    yield "`angles.median`, a value a pixel", partial(houghkit.angles.median, turns), "", None


def canny_hough(grey):
    """OpenCV's Hough on the tenth of the pixels, or fewer, that have the steepest gradient."""
    high = np.quantile(abs(cv2.Sobel(grey[::8], cv2.CV_32F, 0, 1)), 0.6)
    edges = cv2.Canny(grey, high / 2, high)
    edges[np.random.default_rng(0).random(grey.shape) * np.mean(edges > 0) > 0.1] = 0
    return lambda: (
        cv2.Canny(grey, high / 2, high),
        cv2.HoughLines(edges, 1, np.pi / 180, min(grey.shape) // 2),
    )


def tensor_angles(picture, sigma):
    yy, xy, xx = feature.structure_tensor(picture, sigma, order="rc")
    return np.arctan2(2 * xy, xx - yy)


def orientation(given):
    def spectrum():
        window = np.outer(*map(np.hanning, given.shape))
        power = abs(np.fft.fftshift(np.fft.fft2(given.strided * window)))
        return transform.warp_polar(power).sum(axis=1).argmax()

    opencv = "Canny, `HoughLines`", canny_hough(given.grey)
    tensor = "scikit-image's tensor", partial(tensor_angles, given.strided, 4)
    grid = houghkit.Grid(given.shape)
    dense = "`bincount`, variance", lambda: np.var(plain_hough(grid, given.strided), axis=1)
    equivalents = {"hough": dense, "normalized_hough": dense}
    equivalents |= {"structure_tensor": tensor, "fft": ("`fft2`, `warp_polar`", spectrum)}
    yield "`estimate`, 16-bit RGB", partial(baselines.estimate, given.deep_rgb), *opencv
    for method in baselines.METHODS:
        yield (
            f"`estimate`, `{method}`, strided float64, masked",
            partial(baselines.estimate, given.strided, method, mask=given.mask),
            *equivalents.get(method, opencv),
        )
    yield "`estimate_families`, RGB", partial(baselines.estimate_families, given.rgb), *opencv
    yield (
        "`orientation_field`, strided float64, masked",
        partial(baselines.orientation_field, given.strided, mask=given.mask),
        *tensor,
    )
    field = baselines.orientation_field(given.rgb)
    yield (
        "`OrientationField.histogram`, by coherence",
        partial(field.histogram, weight="coherence"),
        "`np.histogram`",
        partial(np.histogram, field.angle, 180, (0, 180), weights=field.coherence),
    )
    yield "`OrientationField.histogram`, by fibres", field.histogram, "", None
    yield "`OrientationField.overlay`", partial(field.overlay, given.rgb), "", None


def inspection(given):
    tensor = "scikit-image's tensor", partial(tensor_angles, given.strided, 16)
    photo = given.folder / "photo.jpg"
    rows = list(fiber.inspect(photo, target=30))
    yield "`find_ply`, 16-bit RGB", partial(fiber.find_ply, given.deep_rgb), *tensor
    yield "`angle_map`, strided float64", partial(fiber.angle_map, given.strided), *tensor
    yield (
        "`inspect_image`, target, 16-bit RGB, masked",
        partial(fiber.inspect_image, given.deep_rgb, target=30, mask=given.mask),
        *tensor,
    )
    yield "`inspect`, target, JPEG", lambda: list(fiber.inspect(photo, target=30)), *tensor
    yield "`write_report`", partial(fiber.write_report, rows, "report.html"), "", None
    code = f"[{'/'.join(['0/±45/90'] * (given.grey.size // 2000))}]s"
    yield "`parse_layup`, 500 and 5,000 plies", partial(fiber.parse_layup, code), "", None
    yield "`make_scene`", partial(fiber.make_scene, "both", 30, size=given.shape), "", None


def networks(given):
    import torch

    from houghkit.deep import DeepHough, deep_backproject, deep_hough

    shape = given.shape[0] // 4, given.shape[1] // 4
    maps = torch.rand(2, 22, *shape)[:, ::2]
    grid, module = houghkit.Grid(shape), DeepHough(normalize=True)
    bins = torch.tensor(np.stack(list(plain_bins(grid)))).flatten(1)
    votes = deep_hough(maps, grid)

    def scatter(x):
        flat = x.flatten(2)
        return [flat.new_zeros(2, 11, grid.n_rho).index_add(2, row, flat) for row in bins]

    def both_ways(layer):
        sum(part.sum() for part in layer(maps.clone().requires_grad_())).backward()

    yield (
        "`deep_hough`, 2 × 11 sliced float64 maps of a quarter side",
        partial(deep_hough, maps.double(), grid),
        "`index_add`",
        partial(scatter, maps.double()),
    )
    yield (
        "`deep_backproject`",
        partial(deep_backproject, votes, grid),
        "indexing",
        lambda: sum(votes[:, :, k, row] for k, row in enumerate(bins)),
    )
    yield (
        "`DeepHough`, forward and backward",
        partial(both_ways, module),
        "`index_add`",
        partial(both_ways, scatter),
    )
    network = fiber.load_network()
    yield "`load_network`", fiber.load_network, "", None
    yield "`Network.estimate`, 16-bit RGB", partial(network.estimate, given.deep_rgb), "", None
    yield "`Network.segment`, 16-bit RGB", partial(network.segment, given.deep_rgb), "", None


def potatoes(given):
    rgb, mask = given.belt
    mirrored, model = rgb[:, ::-1], potato.train([rgb], [mask])

    def threshold(picture):
        cr = cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb)[..., 1]
        filled = ndimage.binary_fill_holes(cr > 132).view(np.uint8)
        for step in cv2.MORPH_OPEN, cv2.MORPH_CLOSE:
            filled = cv2.morphologyEx(filled, step, np.ones((5, 5), np.uint8))
        return filled

    def sizes():
        regions = measure.regionprops(measure.label(mask), rgb)
        return [(r.area, r.feret_diameter_max, r.intensity_mean) for r in regions]

    def sphere(x):
        return x @ x

    plain = "threshold, fill, open, close"
    bounds = [np.full(given.shape[0] // 100, side) for side in (-5.0, 5.0)]
    evaluations = potato.iwo(sphere, *bounds, iterations=50).nfev
    generations = evaluations // (15 * len(bounds[0]))
    for name, picture, weights in [
        ("a model, strided", mirrored, model),
        ("a model, 16-bit", rgb * np.uint16(257), model),
        ("no model, float64", rgb / 255, None),
    ]:
        yield (
            f"`segment`, {name}",
            partial(potato.segment, picture, weights),
            plain,
            partial(threshold, mirrored),
        )
    yield "`classify`, strided", partial(potato.classify, mirrored, model), "", None
    yield "`train`", partial(potato.train, [mirrored], [mask[:, ::-1]]), "", None
    yield "`tubers`", partial(potato.tubers, mask, rgb), "`regionprops`", sizes
    yield "`label_tubers`", partial(potato.label_tubers, mask), "", None
    yield "`components`", partial(potato.components, mirrored), "", None
    yield (
        "`score`",
        partial(potato.score, mask, mask[:, ::-1]),
        "`bincount`",
        lambda: np.bincount((2 * mask + mask[:, ::-1]).ravel()),
    )
    yield (
        "`iwo`, a Python objective in 3 and 9 dimensions",
        partial(potato.iwo, sphere, *bounds, iterations=50),
        "differential evolution, as many calls",
        lambda: optimize.differential_evolution(
            sphere, optimize.Bounds(*bounds), maxiter=generations, tol=-1, polish=False
        ),
    )


GROUPS = [core, orientation, inspection, networks, potatoes]
