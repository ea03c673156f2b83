import numpy as np
import pytest

from fiber.networks._combine import combined
from houghkit.angles import difference

NOISE = [np.random.default_rng(0).standard_normal((200, 200), np.float32)]


def rows(*readings):
    """Return the rows of tiles, each given as (angle, sigma, log odds)."""
    peaks = [10 * np.exp(-(difference(np.arange(180), angle) ** 2)) for angle, *_ in readings]
    return np.column_stack([readings, peaks])


def test_tiles_that_agree_are_as_trusted_as_each_of_them():
    result = combined(rows(*[(40, 0.1, 3)] * 14), NOISE)
    assert result.angle == pytest.approx(40)
    assert result.confidence == pytest.approx(1 / (1 + np.exp(-3)))
    assert result.uncertainty < 0.1


def test_one_fairly_sure_tile_among_many_empty_ones_is_a_false_alarm():
    assert np.isnan(combined(rows((40, 0.1, 3), *[(90, 1, -9)] * 13), NOISE).angle)
    assert combined(rows((40, 0.1, 9), *[(90, 1, -9)] * 13), NOISE).angle == pytest.approx(40)


def test_tiles_average_across_the_seam_and_their_scatter_counts():
    result = combined(rows((179, 0.1, 9), (1, 0.1, 9)), NOISE)
    assert abs(difference(result.angle, 0)) < 1e-6 and result.uncertainty > 0.7
