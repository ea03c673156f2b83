"""Plies that are laid wrongly, and plies that are laid rightly and photographed as people do.

A trial takes a `Workshop` and a planned angle, and returns a picture, or keywords for
`fiber.inspect_image`.
"""

import csv
from functools import partial

import cv2
import numpy as np

import fiber
import houghkit
from fiber.scenes import make_directionless

SIDE = 448  # every turn of a photograph of 640 pixels covers this


def turned(picture, degrees, side=None):
    middle = np.array(picture.shape[::-1]) / 2
    matrix = cv2.getRotationMatrix2D(middle, degrees, 1)
    size = np.full(2, side) if side else 2 * middle
    matrix[:, 2] += size / 2 - middle
    options = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REFLECT}
    return cv2.warpAffine(picture, matrix, size.astype(int), **options)


def scaled(picture, factor):
    how = cv2.INTER_CUBIC if factor > 1 else cv2.INTER_AREA
    return cv2.resize(picture, None, fx=factor, fy=factor, interpolation=how)


def soft(picture, sigma):
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def read_grey(path):
    picture = houghkit.read_image(path).astype(np.float32)
    return picture.mean(axis=2) if picture.ndim == 3 else picture


class Workshop:
    """Generated materials or, from a folder with plies.csv and tile/, photographed ones too."""

    def __init__(self, seed, folder=None):
        self.rng, self.plies, self.tools = np.random.default_rng(seed), [], []
        if folder:
            rows = csv.DictReader((folder / "plies.csv").read_text("utf-8").splitlines())
            self.plies = [(read_grey(folder / r["file"]), float(r["angle_deg"])) for r in rows]
            self.tools = [read_grey(p)[20:-20, 25:-25] for p in sorted((folder / "tile").iterdir())]

    def seed(self):
        return int(self.rng.integers(2**24, 2**31))  # the weights were fitted on seeds above 2³²

    def scene(self, kind, angle, side=SIDE, **options):
        options = {"seed": self.seed(), **options}
        return fiber.make_scene(kind, angle, size=side, **options)[0].astype(np.float32)

    def tape(self, angle, side=SIDE):
        return self.scene("normal", angle, side, stitched=False)

    def fabric(self, angle, side=SIDE):
        if not self.plies:
            return self.scene("normal", angle, side, stitched=True)
        picture, own = self.plies[self.rng.integers(len(self.plies))]
        return turned(picture, angle - own, side)

    def ply(self, angle, side=SIDE):
        return (self.tape if self.rng.random() < 0.5 else self.fabric)(angle, side)

    def cloth(self, angle, side=SIDE):
        return self.scene("woven", angle, side, shear=0)

    def mould(self, side=SIDE):
        return make_directionless("mold", size=side, seed=self.seed()).astype(np.float32)

    def ground(self, angle, side):
        if not self.tools:
            return 0.5 * self.tape(angle, side) + 0.5 * self.mould(side)
        return turned(self.tools[self.rng.integers(len(self.tools))], angle - 90, side)

    def wrong(self, angle):
        return angle + self.rng.choice([-45, -20, 30, 45, 90])

    def place(self, below, height, width, margin=24):
        top, left = self.rng.integers(
            margin, np.subtract(below.shape, (height, width)) - margin + 1
        )
        return np.s_[top : top + height, left : left + width]

    def lay(self, below, piece, margin=24):
        picture = below.copy()
        picture[self.place(below, *piece.shape, margin)] = piece
        return picture

    def strip(self, below, above, width):
        y, x = np.indices(below.shape) - len(below) / 2
        turn = np.radians(45 * self.rng.integers(4))
        middle = self.rng.uniform(-0.2, 0.2) * len(below)
        return np.where(abs(x * np.cos(turn) + y * np.sin(turn) - middle) < width / 2, above, below)

    def lasers(self, picture, angle, count):
        y, x = np.indices(picture.shape, np.float32) - len(picture) / 2
        across = x * np.sin(np.radians(angle)) + y * np.cos(np.radians(angle))
        places = (np.arange(count) + self.rng.uniform(0.2, 0.8, count)) / count - 0.5
        sigma = self.rng.uniform(1, 3)
        return picture + sum(220 * np.exp(-(((across - p * len(y)) / sigma) ** 2)) for p in places)

    def shaken(self, picture, angle):
        path = np.zeros((25, 25), np.float32)
        path[12, : self.rng.integers(9, 22)] = 1
        path = turned(path, angle)
        return cv2.filter2D(picture, -1, path / path.sum())

    def banded(self, picture):
        return picture + self.rng.normal(0, 1.2, (len(picture), 1))

    def label(self, width):
        paper = np.full((width // 2, width), 225, np.uint8)
        for y in range(18, len(paper), 20):
            text = " ".join(f"LOT {self.rng.integers(10**5)}" for _ in range(4))
            cv2.putText(paper, text, (4, y), 0, 0.5, 30, 1, cv2.LINE_AA)
        return paper.astype(np.float32)

    def knocked(self, picture):
        """The same table under another light, from a camera that has moved a little."""
        matrix = cv2.getRotationMatrix2D((0, 0), self.rng.uniform(-0.2, 0.2), 1)
        matrix[:, 2] = self.rng.uniform(-5, 5, 2)
        options = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REFLECT}
        moved = cv2.warpAffine(picture, matrix, picture.shape[::-1], **options)
        y, x = np.indices(picture.shape) / len(picture) - 0.5
        level, down, right = self.rng.uniform(-0.3, 0.3, 3)
        return moved * np.exp(level + down * y + right * x)

    def shoot(self, picture):
        return np.clip(picture + self.rng.normal(0.5, 1.5, picture.shape), 0, 255).astype(np.uint8)


def patch(share, turn, shop, target):
    side = round(SIDE * share**0.5)
    return shop.lay(shop.ply(target), shop.ply(target + shop.rng.choice([-turn, turn]), side), 0)


def patch_of_the_same(shop, target):
    seed, turn = shop.seed(), shop.rng.choice([-10, 10])
    picture, other = (shop.scene("normal", a, seed=seed) for a in (target, target + turn))
    place = shop.place(picture, 100, 100, 0)
    picture[place] = other[place]
    return picture


def beside_a_label(shop, target):
    table = shop.mould(640)
    table[150:598, 100:548], table[15:135, 200:440] = shop.ply(target), shop.label(240)
    return table


def doubler(is_right, shop, target, paper=False):
    below, piece = (
        shop.ply(shop.wrong(target)),
        shop.ply(target if is_right else shop.wrong(target), 200),
    )
    if not is_right:  # the hardest case: the ply below runs as planned
        below = shop.ply(target)
    if paper:
        piece[:, :70] = 210
    return {"image": shop.lay(below, piece), "previous": shop.knocked(below)}


def first_ply(is_right, shop, target):
    tool = shop.ground(shop.wrong(target) if is_right else target, 640)
    piece = shop.ply(target if is_right else shop.wrong(target), 320)
    return {"image": shop.lay(tool, piece), "previous": shop.knocked(tool)}


def skipped(shop, target):
    picture = shop.ply(target)
    return {"image": picture, "previous": shop.knocked(picture)}


def good(kind, shop, target):
    return shop.scene(kind, target + shop.rng.uniform(-1, 1))


TRIALS = {
    "must not pass": {
        "Wrong ply on a tool ground along the target": lambda s, t: s.lay(
            s.ground(t, 640), s.ply(s.wrong(t), 320)
        ),
        "Patch of 5 %, 45° off": partial(patch, 0.05, 45),
        "Patch of 5 %, 10° off": partial(patch, 0.05, 10),
        "Patch of 5 % of the same material, 10° off": patch_of_the_same,
        "Patch of cloth": lambda s, t: s.lay(s.ply(t), s.cloth(t + 45, 160)),
        "Patch out of focus": lambda s, t: s.lay(s.ply(t), soft(s.ply(s.wrong(t), 160), 2)),
        "Strip of 24 pixels": lambda s, t: s.strip(s.tape(t), s.tape(s.wrong(t)), 24),
        "Ply below on a fifth": lambda s, t: s.scene("ply_on_ply", t, share=0.8),
        "Wave of 6°": lambda s, t: s.scene("wavy", t, amplitude=6, wavelength=300),
        "Paper on the ply": lambda s, t: s.lay(s.ply(t), np.full((130, 130), 210, np.float32)),
        "Label on the ply": lambda s, t: s.lay(s.ply(t), s.label(200)),
        "Wrong ply, lasers on target": lambda s, t: s.lasers(s.ply(s.wrong(t)), t, 3),
        "Bare mould, lasers on target": lambda s, t: s.lasers(s.mould(), t, s.rng.integers(1, 10)),
        "Wrong ply, shaken along the target": lambda s, t: s.shaken(s.ply(s.wrong(t)), t),
        "Soft wrong ply, row noise": lambda s, t: {
            "image": s.banded(soft(s.ply(s.wrong(0)), 3)),
            "target": 0,
        },
        "Tape where cloth is planned": lambda s, t: {"image": s.ply(t), "target": (t, t + 90)},
        "Cloth where tape is planned": lambda s, t: s.cloth(t),
        "After a picture: paper on the new ply": partial(doubler, True, paper=True),
        "After a picture: no new ply": skipped,
    },
    "must not fail": {
        "Good ply on a tool ground another way": lambda s, t: s.lay(
            s.ground(s.wrong(t), 640), s.ply(t, 320)
        ),
        "Good doubler": lambda s, t: s.lay(s.ply(s.wrong(t)), s.ply(t, 160)),
        "Good ply, shaken": lambda s, t: s.shaken(s.ply(t), s.wrong(t)),
        "Good soft ply, row noise": lambda s, t: s.banded(soft(s.ply(t), 3)),
    },
    "must pass": {
        "Good ply, 1° off": lambda s, t: s.ply(t + s.rng.choice([-1, 1])),
        "Good, with lasers and gaps": partial(good, "longline"),
        "Good, on mould": partial(good, "background"),
        "Good, on mould with lasers": partial(good, "both"),
        "Good, faint glass": lambda s, t: s.scene("glass", t),
        "Good, patch of 1.5 %": partial(patch, 0.015, 45),
        "Good, from afar": lambda s, t: scaled(s.fabric(t), 0.6),
        "Good, close up": lambda s, t: scaled(s.fabric(t, 256), 3),
        "Good, beside a label": beside_a_label,
        "Good cloth": lambda s, t: {"image": s.cloth(t), "target": (t, t + 90)},
        "Good, after a hand-held picture": lambda s, t: {
            "image": s.ply(t),
            "previous": s.ply(t + 45),
        },
        "After a picture: good ply on one of the same angle": lambda s, t: {
            "image": s.ply(t),
            "previous": s.ply(t),
        },
        "After a picture: good doubler": partial(doubler, True),
        "After a picture: good ply on a ground tool": partial(first_ply, True),
    },
    "must fail": {
        "Ply 6° off": lambda s, t: s.ply(t + s.rng.choice([-6, 6])),
        "Ply at a wrong angle": lambda s, t: s.ply(s.wrong(t)),
        "After a picture: wrong doubler": partial(doubler, False),
        "After a picture: wrong ply on a ground tool": partial(first_ply, False),
    },
}


def is_right(demand, status):
    """Say if a status meets a demand such as "must not pass"."""
    return (status == demand.split()[-1]) != ("not" in demand)


def attempt(trial, shop):
    """Return the keywords of one picture of a trial, at one of the usual angles or any."""
    target = 45.0 * shop.rng.integers(4) if shop.rng.random() < 0.7 else shop.rng.uniform(0, 180)
    made = trial(shop, target)
    keywords = {"target": target, **(made if isinstance(made, dict) else {"image": made})}
    return {k: shop.shoot(v) if isinstance(v, np.ndarray) else v for k, v in keywords.items()}


def status_of(keywords):
    return fiber.overall(row.status for row in fiber.inspect_image(**keywords))
