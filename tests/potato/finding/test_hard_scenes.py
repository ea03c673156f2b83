"""Scenes of the fitting's kind, from a seed that it never saw."""

from collections import Counter
from itertools import product

import cv2
import numpy as np

import potato
from potato._fitting.bodies import Light, draw_tuber
from potato._fitting.scene import make_scene
from potato._fitting.textures import Dice
from tests.potato.drawn import BLUE, TAN


def test_odd_tubers_are_mostly_counted_as_one_and_otherwise_in_doubt():
    outcomes = Counter()
    for form, index in product(["long", "root", "knobby", "dumbbell", "cut"], range(8)):
        dice, light = Dice(1, index), Light(0.3, 0.2, 0.6, harsh=False, drawn=False)
        colours, cover, _ = draw_tuber(dice, 45, form, index, dice.near(TAN), light, 0.5)
        cover, colours = np.pad(cover, 40), np.pad(colours, ((0, 0), (40, 40), (40, 40)))
        rgb = cv2.merge(list(255 * colours * cover)) + (1 - cover[..., None]) * BLUE
        outcomes[
            potato.assess(rgb.clip(0, 255).astype(np.uint8), cover > 0.5, count=1).outcome
        ] += 1
    assert outcomes["right"] >= 32
    assert outcomes["wrong"] <= 0.03 * outcomes.total()


def test_a_heap_is_never_counted_as_if_it_were_sure():
    graded = [potato.grade(make_scene(1, index, (192, 256), "heap").rgb) for index in range(6)]
    assert {each.status for each in graded} <= {"error", "doubtful"}
    assert any("heap" in (each.message or "") for each in graded)
