"""How often is a verdict right, and how exact are frames, cloth and waves?

Scenes are generated from seeds that nothing was tuned on. `--photographs FOLDER` adds real ones:
it holds angles.csv (file, angle_deg) for ncf/, and the folders woven/ and steel/.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from _timing import print_table
from scipy.spatial.transform import Rotation

import fiber
import houghkit
from fiber.scenes import KINDS, make_directionless, render_scene
from houghkit import angles

TURNS = (7, -10, 20, 45, 90)
STATUSES = ("pass", "uncertain", "fail", "no_fibers")
rng = np.random.default_rng(2027)


def scene(kind, angle, size, **options):
    return render_scene(kind, angle, size=size, **{"seed": rng.integers(2**41, 2**42), **options})


def with_patch(picture, other, share):
    side = round(np.sqrt(share * picture.size))
    top, left = (rng.integers(length - side + 1) for length in picture.shape)
    patched, place = picture.copy(), np.s_[top : top + side, left : left + side]
    patched[place] = other[place]
    return patched


def with_strip(picture, other, share):
    width = round(share * len(picture))
    top = rng.integers(len(picture) - width + 1)
    return np.vstack([picture[:top], other[top : top + width], picture[top + width :]])


def turned(picture, degrees):
    matrix = cv2.getRotationMatrix2D(np.array(picture.shape[::-1]) / 2, degrees, 1)
    options = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REFLECT}
    return cv2.warpAffine(picture, matrix, picture.shape[::-1], **options)


def with_laser(picture, angle):
    y, x = np.indices(picture.shape) - len(picture) / 2
    distance = x * np.sin(np.radians(angle)) + y * np.cos(np.radians(angle))
    return np.minimum(picture + 255 * np.exp(-((distance / 1.5) ** 2)), 255)


def cases(size):
    """By name, functions from a target to a picture."""

    def patch(share, paste=with_patch):
        def make(target):
            same = {"seed": rng.integers(2**41, 2**42), "light": rng.integers(2**41)}
            both = (target, target + rng.choice(TURNS))
            return paste(*(scene("normal", a, size, **same).picture for a in both), share)

        return make

    def laid(kind, **options):
        return lambda target: scene(kind, target + rng.uniform(-1, 1), size, **options).picture

    def wrong(target):
        return with_laser(scene("background", target + rng.choice(TURNS), size).picture, target)

    def bare(target):
        return with_laser(make_directionless("mold", size=size, seed=rng.integers(2**41)), target)

    return {
        **{f"Good, {kind}": laid(kind) for kind in (*KINDS, "glass")},
        "Good, patch of 2 %": patch(0.02),
        "Patch of 5 %": patch(0.05),
        "Patch of 10 %": patch(0.1),
        "Strip of 7 %": patch(0.07, with_strip),
        "Ply below on 20 %": laid("ply_on_ply", share=0.8),
        "Wave of 5°": laid("wavy", amplitude=5, wavelength=300),
        "Wrong ply, laser on target": wrong,
        "Bare mould, laser on target": bare,
    }


def tally(name, pairs):
    found = Counter(fiber.inspect_image(picture, target=t)[0].status for picture, t in pairs)
    return [name, found.total(), *(found[status] for status in STATUSES)]


def frame_error(target):
    """Photograph a scene with the camera tilted by 30°, and measure it through a frame."""
    pose = Rotation.from_euler("zxz", [rng.uniform(0, 360), 30, rng.uniform(0, 360)], degrees=True)
    lens = np.array([[800, 0, 200], [0, 800, 200], [0, 0, 1]])
    to_pixels = lens @ np.column_stack([*pose.as_matrix().T[:2], [0, 0, 700]])
    to_pixels = to_pixels @ [[1, 0, -400], [0, 1, -400], [0, 0, 1]]
    picture = scene("longline", target, 800).picture
    seen = cv2.warpPerspective(picture, to_pixels, (400, 400), flags=cv2.INTER_CUBIC)
    corners = np.array([[280, 480, 1], [520, 480, 1], [520, 320, 1], [280, 320, 1]]) @ to_pixels.T
    frame = corners[:, :2] / corners[:, 2:]
    return fiber.inspect_image(seen, target=target, frame=frame, frame_size=(3, 2))[0].deviation


def cloth_error(target):
    cloth = scene("woven", target, 512)
    rows = fiber.inspect_image(cloth.picture, target=(cloth.angle, cloth.second_angle))
    return np.abs(np.array([row.deviation for row in rows], float)).max()


def wave_error(target):
    wave = scene("wavy", target, 640, wavelength=rng.choice([300, 450, 600]))
    local = fiber.angle_map(wave.picture)
    error = angles.difference(
        local.angle, wave.local_angle[local.y.astype(int), local.x.astype(int)]
    )
    return np.sqrt(np.nanmean(error**2)) if np.isfinite(error).mean() > 0.8 else None


def spread(name, errors, limit):
    errors = np.nan_to_num(np.abs(np.array(errors, float)), nan=np.inf)
    ranks = np.quantile(errors, [0.5, 0.9], method="higher")
    return [name, len(errors), *(f"{e:.3f}°" for e in ranks), f"{limit}°", np.sum(errors < limit)]


def photographs(folder):
    labels = csv.DictReader((folder / "angles.csv").read_text(encoding="utf-8").splitlines())
    good = [
        (cv2.imread(str(folder / row["file"]), cv2.IMREAD_GRAYSCALE), float(row["angle_deg"]))
        for row in labels
        if row["file"].startswith("ncf/")
    ]
    yield tally("Stitched carbon, good", good)
    yield tally("Stitched carbon, 8° off", ((picture, angle + 8) for picture, angle in good))
    for share in 0.05, 0.1:
        patched = ((with_patch(p, turned(p, rng.choice(TURNS)), share), a) for p, a in good)
        yield tally(f"Stitched carbon, patch of {100 * share:g} %", patched)
    on_steel = []
    for file in sorted((folder / "steel").iterdir()) * 2:
        steel, target = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE), rng.uniform(0, 180)
        piece = scene("background", target, steel.shape, share=0.5)
        on_steel.append((np.where(piece.mask, piece.picture, steel), target))
    yield tally("Generated ply on real steel, good", on_steel)


def real_cloth(folder):
    """There is no truth, so each photograph is held against itself turned by 25°."""
    found, errors, diagonals = 0, [], 0
    files = sorted((folder / "woven").iterdir())
    for file in files:
        picture = houghkit.read_image(file)
        y, x = np.indices(picture.shape) - np.array(picture.shape)[:, None, None] / 2
        disc = np.hypot(x, y) < min(picture.shape) / 2
        first, second = (
            np.array([row.angle for row in fiber.inspect_image(p, families=2, mask=disc)], float)
            for p in (picture, turned(picture, 25))
        )
        if np.isfinite(first).all():
            found += 1
            turns = np.abs(angles.difference(second[:, None], first + 25))
            errors.append(np.fmin.reduce(turns).max())
            (alone,) = fiber.inspect_image(picture, mask=disc)
            diagonals += (
                alone.status == "ok" and np.abs(angles.difference(alone.angle, first)).min() > 5
            )
    print(f"Woven photographs: two families in {found} of {len(files)}.")
    print(f"Measured as one family, {diagonals} are ok but more than 5° from both.\n")
    return spread("Woven photographs, turned", errors, 2)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--photographs", type=Path, metavar="FOLDER")
parser.add_argument("--count", type=int, default=100, help="scenes a row")
parser.add_argument("--quick", action="store_true", help="one scene a row")
arguments = parser.parse_args()
targets = rng.uniform(0, 180, 1 if arguments.quick else arguments.count)

for size in [200] if arguments.quick else [200, 512]:
    print_table(
        [f"Scenes of {size} × {size}", "Pictures", *STATUSES],
        (tally(name, ((make(t), t) for t in targets)) for name, make in cases(size).items()),
    )
    print()
errors = [
    spread("Frame, camera tilted by 30°", list(map(frame_error, targets)), 0.2),
    spread("Cloth, the worse family", list(map(cloth_error, targets)), 0.5),
    spread("Map of a wave, RMS", list(map(wave_error, targets)), 0.4),
]
if arguments.photographs:
    print_table(["Photographs", "Pictures", *STATUSES], photographs(arguments.photographs))
    print()
    errors.append(real_cloth(arguments.photographs))
print_table(["Error", "Pictures", "Median", "90 %", "Limit", "Within"], errors)
