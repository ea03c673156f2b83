"""A few generated pictures of each trial in the verdicts' benchmark."""

import pytest

from examples.benchmarks._trials import TRIALS, Workshop, attempt, is_right, status_of

PICTURES = 4


@pytest.mark.parametrize(
    "demand, share",
    [("must not pass", 0.02), ("must not fail", 0), ("must pass", 0.06), ("must fail", 0.07)],
)
def test_the_verdicts_meet_the_demand(demand, share):
    shop, trials = Workshop(2027), TRIALS[demand]
    ends = [(name, status_of(attempt(trials[name], shop))) for name in [*trials] * PICTURES]
    wrong = [(name, status) for name, status in ends if not is_right(demand, status)]
    assert len(wrong) <= share * len(ends), wrong
