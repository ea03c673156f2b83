import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from potato import iwo

seeds = st.integers(0, 2**32)


def sphere(x):
    total = 0.0
    for value in x:
        total += value * value
    return total


@given(seeds, st.sampled_from([1, 5, 100]))
def test_the_sphere_falls_below_a_millionth(seed, reach):
    assert iwo(sphere, [-reach] * 2, [reach] * 2, seed=seed).fun < 1e-6


@given(seeds, st.integers(1, 4), st.integers(1, 9), st.integers(1, 20))
def test_the_result_is_the_best_of_all_calls_and_all_are_in_bounds(seed, size, plants, iterations):
    calls = []

    def bumpy(x):
        calls.append((float(np.sin(7 * x).sum()), x))
        return calls[-1][0]

    lower = np.arange(size) - 2.0
    found = iwo(bumpy, lower, lower + 3, seed=seed, plants=plants, iterations=iterations)
    assert found.nfev == len(calls)
    assert all((lower <= x).all() and (x <= lower + 3).all() for _, x in calls)
    assert found.fun == min(cost for cost, _ in calls) == bumpy(found.x) == found.history[-1]
    assert len(found.history) == iterations
    assert (np.diff(found.history) <= 0).all()


@given(seeds, st.sampled_from([np.nan, np.inf]))
def test_a_cost_that_is_no_number_never_wins(seed, bad):
    found = iwo(lambda x: bad if x[0] < 4 else sphere(x), [-5, -5], 5, seed=seed, iterations=40)
    assert found.x[0] >= 4
    assert found.fun == pytest.approx(16, abs=0.5)


def test_nothing_but_nan_is_an_error():
    with pytest.raises(ValueError, match="NaN at all"):
        iwo(lambda x: np.nan, [0], [1], iterations=3)


def test_plants_sow_in_proportion_to_their_fitness():
    points = []

    def cost(x):
        points.append(x[0])
        return x[0]

    iwo(cost, [0], [10], x0=[[0], [3], [7], [10]], plants=4, sigma=(0, 0), iterations=1)
    assert points[4:] == [0] * 5 + [3] * 3 + [7]


def test_a_jitted_objective_gives_the_python_result():
    plain, jitted = (iwo(f, [-5] * 3, 5, seed=4) for f in (sphere, numba.njit(sphere)))
    assert jitted.nfev == plain.nfev
    assert np.array_equal(jitted.x, plain.x)
    assert np.array_equal(jitted.history, plain.history)
    assert iwo(sphere, [-5] * 3, 5, seed=5).fun != plain.fun


def test_args_reach_an_objective_that_spoils_its_argument():
    def spoiling(x, centre):
        x -= centre
        return sphere(x)

    assert iwo(spoiling, [-5, -5], 5, args=(2.0,)).x == pytest.approx([2, 2], abs=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lower": [2, 0]}, "lower ≤ upper"),
        ({"upper": [1, np.inf]}, "finite"),
        ({"upper": [1, 1, 1]}, "one length"),
        ({"lower": [], "upper": []}, "one length"),
        ({"iterations": 0}, "iterations"),
        ({"iterations": 10**12}, "iterations"),
        ({"seed": -1}, "seed"),
        ({"seeds": (3, 2)}, "most seeds"),
        ({"sigma": (np.nan, 1)}, "sigma"),
        ({"x0": [1, 2, 3]}, "x0"),
    ],
)
def test_bad_arguments_are_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        iwo(sphere, **{"lower": [0, 0], "upper": [1, 1], **change})
