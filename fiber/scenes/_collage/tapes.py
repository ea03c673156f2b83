"""Materials with one family of long streaks: tape, stitched fabric, ground metal and gratings."""

import math

import numpy as np
from numpy.random import Generator

from .._camera import sparkle
from .._canvas import Canvas, Layer, bell, blend, log_uniform, soft_step
from .._ply import Material, streaks, unidirectional
from .surface import Surface, drape, per_index


def tape(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Unidirectional tape, as the scenes have it."""
    material = Material.draw(rng, stitched=rng.random() < 0.1, faint=rng.random() < 0.08)
    across, local = drape(rng, canvas, angle)
    picture = unidirectional(rng, canvas, material, canvas.along(angle), across)
    return Surface(picture + material.contrast * sparkle(rng, canvas), (local,))


def stitched(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Non-crimp fabric: grainy tows, parted by the needles, under tricot or chain stitch."""
    pitch = log_uniform(rng, 11, 40)
    across, local = drape(rng, canvas, angle)
    along = canvas.along(angle)
    # The machine runs along a 0° layer, and across or aslant of the others.
    heading = rng.choice([0, 45, 90, 135], p=[0.85, 0.05, 0.05, 0.05])
    streaky = log_uniform(rng, 0.6, 2) if heading else log_uniform(rng, 0.12, 1.5)
    contrast = log_uniform(rng, 0.05, 0.3)
    width, length = log_uniform(rng, 1, 2.5), log_uniform(rng, 10, 70)
    shade = streaky * streaks(rng, along, across, width, length)
    shade += rng.uniform(0.2, 1) * canvas.noise(rng, log_uniform(rng, 0.4, 1.1))
    shade += rng.uniform(0, 0.5) * canvas.noise(rng, log_uniform(rng, 2, 14))
    tow = (across + rng.uniform(0, 99)) / pitch
    shade += per_index(rng, tow, rng.uniform(0, 0.5))
    picture = np.exp(contrast / math.hypot(1, streaky) * shade)

    wander = canvas.noise(rng, pitch * rng.uniform(0.4, 1.2))
    offset = (tow - np.rint(tow)) * pitch + rng.uniform(0, 0.02) * pitch * wander
    opening = 1 + per_index(rng, tow + 0.5, rng.uniform(0, 0.4)) + 0.4 * rng.random() * wander[::-1]
    gap = bell(offset, max(pitch * rng.uniform(0.015, 0.06), 0.5))
    picture *= 1 - np.clip(rng.uniform(0.1, 0.9) * opening, 0, 0.95) * gap

    if heading:
        along, tow = canvas.along(angle + heading), canvas.across(angle + heading) / pitch
    thread = _thread(rng, canvas, along, tow, pitch)
    if rng.random() < 0.15:  # a scuff has torn the threads off, and ruffled the tows beneath
        middle, ragged = canvas.point(rng, 0.9), canvas.noise(rng, pitch * rng.uniform(0.2, 0.5))
        reach = np.hypot(
            canvas.across(angle, middle), canvas.along(angle, middle) / rng.uniform(3, 9)
        )
        scuff = soft_step(rng.uniform(0.4, 1.2) + 0.2 * ragged - reach / pitch, 0.15)
        fuzz = canvas.noise(rng, rng.uniform(1, 3)) + ragged[::-1]
        picture *= np.exp(scuff * (rng.uniform(0.1, 0.4) * fuzz - rng.uniform(0.3, 1.2)))
        thread *= 1 - rng.uniform(0.6, 1) * scuff
    tone = log_uniform(rng, 1.4, 7) if rng.random() < 0.88 else rng.uniform(0.1, 0.6)
    picture = blend(picture, tone, np.clip(thread, 0, 1))
    return Surface(picture + contrast * sparkle(rng, canvas), (local,))


def _thread(rng: Generator, canvas: Canvas, along: Layer, wale: Layer, pitch: float) -> Layer:
    """Return the cover of the stitching, whose needles ran along the whole values of `wale`."""
    period = pitch * log_uniform(rng, 0.8, 2.8)
    # In step or mirrored from wale to wale, and askew where the picture was stretched.
    cycle = along / period + rng.choice([0, 0.5], p=[0.8, 0.2]) * np.floor(wale).astype(np.float32)
    cycle += rng.normal(0, 0.08) * wale + per_index(rng, wale, 0.02) + rng.random()
    within = wale - np.floor(wale) - 0.5
    sigma = max(pitch * rng.uniform(0.018, 0.05), 0.5)
    slack = rng.uniform(0, 0.025) * pitch * canvas.noise(rng, pitch / 3)
    phase = 2 * np.abs(cycle - np.rint(cycle))
    cover = np.zeros(canvas.shape, np.float32)
    pattern = rng.choice(["tricot", "chain", "both"], p=[0.75, 0.13, 0.12])
    if pattern != "chain":
        swing = rng.uniform(0.8, 1.05)
        distance = (within - swing * (phase - 0.5)) * pitch + slack
        cover += bell(distance / math.hypot(1, 2 * swing * pitch / period), sigma)
        cover *= 1 - rng.random() * bell(np.abs(within) - 0.5, 0.07)  # it dives in at the holes
    if pattern != "tricot":
        loops = 1 - rng.uniform(0.5, 1) * bell(np.abs(phase - 0.5) - 0.5, 0.15)
        cover += loops * bell((np.abs(within) - 0.5) * pitch + slack, sigma)
    return cover * (1 + rng.uniform(0.05, 0.35) * canvas.noise(rng, rng.uniform(0.8, 3)))


def ground(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Ground or brushed metal, or wood: streaks that end, at times in arcs."""
    along, (across, local) = canvas.along(angle), drape(rng, canvas, angle)
    if rng.random() < 0.15:
        middle = canvas.point(rng, log_uniform(rng, 1, 6))
        across = canvas.radius(middle)
        local = np.degrees(np.arctan2(canvas.y - middle[1], canvas.x - middle[0]))[2::4, 2::4] + 90
        along = along / 30
    width = 4 ** (rng.random() ** 2)
    shade = streaks(rng, along, across, width, width * log_uniform(rng, 12, 300))
    shade += rng.uniform(-1, 2) * np.maximum(shade - 1.5, 0) ** 2  # single deep scratches
    shade *= np.exp(rng.uniform(0, 0.5) * canvas.noise(rng, log_uniform(rng, 8, 60)))
    shade += rng.uniform(0, 1.3) * canvas.noise(rng, log_uniform(rng, 0.4, 1.5))
    if rng.random() < 0.3:  # the wheel's chatter runs across its marks
        shade += (
            0.4 * rng.random() * streaks(rng, across, canvas.along(angle), rng.uniform(3, 12), 60)
        )
    shade = shade.clip(-8, 8) + rng.uniform(0, 2) * canvas.noise(rng, log_uniform(rng, 4, 40))
    return Surface(np.exp(log_uniform(rng, 0.02, 0.2) * shade), (local,))


def brushed(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Long marks that are finer than a pixel, among some wider ones, on a grainy ground."""
    along, across = canvas.along(angle), canvas.across(angle)
    length = log_uniform(rng, 60, 500)
    shade = streaks(rng, along, 2 * across, 1, length)
    shade += rng.uniform(0.1, 0.9) * streaks(rng, along, across, rng.uniform(2, 6), 2 * length)
    shade *= np.exp(rng.uniform(0.1, 0.6) * streaks(rng, along, across, rng.uniform(8, 60), length))
    shade += rng.uniform(0.2, 1) * canvas.noise(rng, rng.uniform(0.3, 0.8))
    shade += rng.uniform(0, 1.5) * canvas.noise(rng, log_uniform(rng, 4, 40))
    return Surface(np.exp(log_uniform(rng, 0.02, 0.1) * shade), (angle,))


def grating(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Fringes, ribs or a few waves in one direction, or two such that cross."""
    turns = [0.0] if rng.random() < 0.7 else [0.0, rng.uniform(25, 155)]
    picture, families = np.ones(canvas.shape, np.float32), []
    for turn in turns:
        across, local = drape(rng, canvas, angle + turn)
        count = int(rng.choice([1, 1, 3, 12]))
        periods = np.exp(rng.uniform(1.05, 4.2 if count == 1 else 3.3, count)).tolist()
        waves = sum(np.cos(across * (2 * math.pi / p) + rng.uniform(0, 7)) for p in periods)
        waves = np.asarray(waves) / math.sqrt(count)
        if min(periods) > 6 and rng.random() < 0.3:
            waves = 2 * soft_step(waves - rng.uniform(-0.6, 0.6), 5 / min(periods)) - 1
        picture += rng.uniform(0.08, 0.2) * waves
        families.append(local)
    return Surface(picture, tuple(families))
