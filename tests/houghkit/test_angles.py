import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from houghkit import angles

any_angle = st.floats(-720, 720)


def distance(a, b):
    return np.degrees(np.arccos(np.minimum(abs(np.cos(np.radians(np.subtract(a, b)))), 1)))


@given(any_angle, any_angle)
def test_wrap_and_difference_keep_the_direction(a, b):
    assert 0 <= angles.wrap(a) < 180 and distance(angles.wrap(a), a) < 1e-5
    assert -90 <= angles.difference(a, b) < 90
    assert distance(b + angles.difference(a, b), a) < 1e-5


def test_the_seam():
    assert angles.wrap(-1e-20) == 0 and angles.wrap(-45) == 135
    assert angles.difference(1, 179) == 2
    assert angles.mean([179, 3]) == pytest.approx(1)
    assert angles.mean([10, 100], weights=[1, 2]) == pytest.approx(100)
    assert angles.median([178, 179, 5]) == 179


@given(st.lists(any_angle, min_size=1, max_size=12))
def test_the_median_has_the_least_summed_distance(values):
    least = min(distance(values, value).sum() for value in values)
    assert distance(values, angles.median(values)).sum() == pytest.approx(least, abs=1e-4)


def test_no_angles_or_opposed_ones_have_no_mean():
    assert all(map(math.isnan, [angles.mean([]), angles.mean([0, 90]), angles.median([])]))


@given(any_angle)
def test_theta_is_the_normal_with_y_down(angle):
    theta = angles.theta_from_angle(angle)
    along = math.cos(math.radians(angle)), -math.sin(math.radians(angle))
    assert np.dot(along, (math.cos(theta), math.sin(theta))) == pytest.approx(0, abs=1e-9)
    assert distance(angles.angle_from_theta(theta), angle) < 1e-5


@pytest.mark.parametrize("weights", [[1], [1, 2, 3], [-1, -1]])
def test_weights_that_do_not_fit_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        angles.mean([1, 2], weights)
