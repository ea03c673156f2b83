"""How exact are frames, cloth and waves?

`--photographs FOLDER` adds the real draped cloth in its folder woven/.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from _timing import print_table
from _trials import turned
from scipy.spatial.transform import Rotation

import fiber
import houghkit
from fiber.scenes import render_scene
from houghkit import angles

rng = np.random.default_rng(2027)


def scene(kind, angle, size, **options):
    return render_scene(kind, angle, size=size, **{"seed": rng.integers(2**24, 2**31), **options})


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

errors = [
    spread("Frame, camera tilted by 30°", list(map(frame_error, targets)), 0.2),
    spread("Cloth, the worse family", list(map(cloth_error, targets)), 0.5),
    spread("Map of a wave, RMS", list(map(wave_error, targets)), 0.4),
]
if arguments.photographs:
    errors.append(real_cloth(arguments.photographs))
print_table(["Error", "Pictures", "Median", "90 %", "Limit", "Within"], errors)
