"""What is no fibre: tools, paper and film, which have no direction, and print, which has one."""

import math
import string
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from .._canvas import Canvas, Layer, bell, log_uniform, soft_step
from .._mold import mold
from .surface import Surface, blurred, turned

_LETTERS = list("eeettaaooiinnsshrdlcumwfgypbvk" * 3 + string.ascii_uppercase + "0123456789.,:()")
_CODES = list(string.ascii_uppercase + 3 * string.digits + "-/")  # as labels have them


def tool(rng: Generator, canvas: Canvas, _: float) -> Surface:
    """Bare mould with spots and scratches."""
    return Surface(mold(rng, canvas))


def featureless(rng: Generator, canvas: Canvas, _: float) -> Surface:
    """Paper, or grain of any size: sand, cells, pores or the creases of a film."""
    if rng.random() < 0.4:
        return Surface(np.ones(canvas.shape, np.float32))
    grain = canvas.noise(rng, log_uniform(rng, 0.35, 12))
    match rng.integers(5):
        case 0:
            grain = 2 * soft_step(grain - rng.uniform(0, 2), 0.3)
        case 1:
            grain = 2 * bell(grain, 0.3)
    grain += rng.random() ** 2 * canvas.noise(rng, log_uniform(rng, 0.4, 20))
    return Surface(np.exp(log_uniform(rng, 0.01, 0.4) * grain))


def page(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Lines of text, with the rules of a form, a table or a stave."""
    side = math.ceil(canvas.diagonal)
    sheet = np.zeros((side, side), np.uint8)
    size = log_uniform(rng, 5, 26)
    leading = size * rng.uniform(1.4, 3.6)
    font, weight = int(rng.choice([0, 2, 3, 4])), 1 + int(size / 14 * rng.random() * 1.5)
    layout = rng.choice(["text", "form", "table", "stave"], p=[0.5, 0.2, 0.22, 0.08])
    fullness = 1.0 if layout == "text" else rng.uniform(0.15, 0.9)
    letters = _CODES if rng.random() < 0.3 else _LETTERS
    for y in np.arange(rng.uniform(0, leading), side + size, leading).astype(int).tolist():
        words = rng.choice(letters, int(2 * side / size * rng.uniform(0.6, 1) * fullness) + 1)
        words[rng.random(len(words)) < 0.17] = " "
        place = int(rng.uniform(-size, side * (1 - fullness))), y
        cv2.putText(sheet, "".join(words), place, font, size / 22, 255, weight, cv2.LINE_AA)
        if layout == "table" or (layout == "form" and rng.random() < 0.6):
            start = 0 if layout == "table" else rng.integers(side // 2)
            sheet[y + int(size / 3) :][:weight, start:] = 255
        if layout == "stave":
            sheet[max(y - int(size), 0) : y + 1 : max(int(size / 4), 2)] = 255
    if layout in ("table", "stave"):
        for x in np.cumsum(leading * rng.uniform(1.5, 7, side // 8)).astype(int):
            sheet[:, x : x + weight] = 255
    for view in sheet, sheet.T, sheet[::-1], sheet.T[::-1]:  # margins
        view[: int(side * max(rng.uniform(-0.6, 0.45), 0))] = 0
    block = cv2.morphologyEx(
        sheet, cv2.MORPH_CLOSE, np.ones((int(leading * 1.3) | 1,) * 2, np.uint8)
    )
    text = cv2.dilate(block, np.ones((int(size) | 1,) * 2, np.uint8)) > 60
    return _printed(rng, canvas, sheet, angle, (angle,), text)


def ruler(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """A ruler or a bar code, with its graduations along `angle`."""
    side = math.ceil(canvas.diagonal)
    sheet, body = np.zeros((side, side), np.uint8), np.zeros((side, side), bool)
    step = int(log_uniform(rng, 4, 15))
    line, tick = max(round(step * rng.uniform(0.12, 0.5)), 1), int(step * rng.uniform(2, 8))
    width, long = int(tick * rng.uniform(1.9, 3.2)), rng.uniform(1.4, 1.9)
    left = max(int(side / 2 - width / 2 + canvas.side * rng.uniform(-0.45, 0.45)), 0)
    half, numbered, is_code = rng.random(3) < (0.55, 0.5, 0.1)
    for count, y in enumerate(range(0, side, step), int(rng.integers(10))):
        reach = long if count % 10 == 0 or is_code else 1.3 if count % 5 == 0 and half else 1
        thickness = int(rng.integers(1, step)) if is_code else line
        sheet[y : y + thickness, left : left + int(tick * reach)] = 255
        if numbered and count % 10 == 0:
            place = left + int(1.4 * tick), y - line
            cv2.putText(sheet, str(count // 10), place, 0, step / 12, 255, 1, cv2.LINE_AA)
    body[:, max(left - int(rng.choice([0, 0, 4])), 0) : left + width] = True
    return replace(_printed(rng, canvas, sheet * body, angle, (angle,), body), is_cut=True)


def grid(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """A cutting mat's grid, or the random squares of a printed code."""
    side = math.ceil(canvas.diagonal)
    if rng.random() < 0.6:
        step = int(log_uniform(rng, 14, 70))
        lines = np.arange(side) % step < max(step * rng.uniform(0.02, 0.07), 1)
        sheet = lines[:, None] | lines
    else:
        cells = np.arange(side) // rng.integers(4, 14)
        sheet = (rng.random((side, side)) < 0.5)[np.ix_(cells, cells)]
    return _printed(rng, canvas, sheet * np.uint8(255), angle, (angle, angle + 90))


def _printed(
    rng: Generator,
    canvas: Canvas,
    sheet: NDArray[np.uint8],
    angle: float,
    families: tuple[float, ...],
    block: NDArray[np.bool_] | None = None,
) -> Surface:
    ink: Layer = turned(blurred(sheet * np.float32(1 / 255), rng.uniform(0.3, 0.9)), angle, canvas)
    picture = 1 - rng.uniform(0.5, 0.97) * ink.clip(0, 1)
    clarity = 1.0 if block is None else turned(block.astype(np.float32), angle, canvas).clip(0, 1)
    return Surface(picture / picture.mean(), families, clarity, is_print=True)
