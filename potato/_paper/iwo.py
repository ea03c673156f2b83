"""Invasive weed optimisation (Mehrabian and Lucas, 2006)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import is_jitted
from numpy.typing import ArrayLike, NDArray

from houghkit._support.checks import check_range
from houghkit._support.jit import kernel

from .._checks import MAX_SEED

MAX_ITERATIONS = 10_000_000
MAX_PLANTS = 10_000
MAX_SEEDS = 1000
MAX_COORDINATES = 100_000_000  # of all plants and seeds together: 800 MB
SIGMA_SHARES = (0.3, 1e-6)  # of each range; on [-5, 5] the first is the usual 3

Floats = NDArray[np.float64]


class OptimizeResult(NamedTuple):
    """What `iwo` found."""

    x: Floats  #: the best point
    fun: float  #: its cost
    nfev: int  #: calls of the objective
    history: Floats  #: the best cost after each iteration


def iwo(
    objective: Callable[..., float],
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    iterations: int = 200,
    seed: int = 0,
    args: tuple[Any, ...] = (),
    x0: ArrayLike | None = None,
    plants: int = 20,
    seeds: tuple[int, int] = (0, 5),
    sigma: tuple[float, float] | None = None,
    power: float = 3.0,
) -> OptimizeResult:
    """Minimise a function within bounds, without derivatives, as weeds colonise a field.

    In each iteration every plant sows seeds, the fitter the more, scattered normally around it.
    Plants and seeds are then ranked together, and the best `plants` survive.

    Parameters
    ----------
    objective : callable
        ``objective(x, *args)`` with `x` a float64 vector. A NaN ranks below every number. If it is
        a numba function, the whole search runs compiled, and gives the same result.
    lower, upper : (D,) array_like
        Finite bounds. One of them may be a number.
    iterations, seed : int
    args : tuple
        Further arguments of the objective.
    x0 : (D,) or (N, D) array_like, optional
        First plants. The others start uniformly within the bounds.
    plants : int
        The colony's limit.
    seeds : (int, int)
        What the worst and the best plant sow.
    sigma : (float, float), optional
        The seeds' standard deviation at the start and at the end. By default 0.3 and 1e-6 of each
        coordinate's range.
    power : float
        At iteration t of T it is ``((T - t) / T) ** power * (start - end) + end`` (Eq. 4).

    Raises
    ------
    ValueError
        An argument is out of range, or the objective was NaN wherever it was tried.

    Examples
    --------
    >>> iwo(lambda x: x @ x, [-5, -5], [5, 5]).fun < 1e-6
    True
    """
    low, high = _check_bounds(lower, upper)
    iterations = check_range("iterations", iterations, 1, MAX_ITERATIONS)
    plants = check_range("plants", plants, 1, MAX_PLANTS)
    if np.shape(seeds) != (2,):
        raise ValueError(f"seeds must be a pair (fewest, most), got {seeds!r}")
    fewest = check_range("the fewest seeds", seeds[0], 0, MAX_SEEDS)
    most = check_range("the most seeds", seeds[1], max(fewest, 1), MAX_SEEDS)
    if plants * (most + 1) * low.size > MAX_COORDINATES:
        raise ValueError(f"plants × seeds × dimensions is over the limit of {MAX_COORDINATES}")
    unit, sigma = (high - low, SIGMA_SHARES) if sigma is None else (np.ones_like(low), sigma)
    if np.shape(sigma) != (2,) or not all(0 <= value < np.inf for value in (*sigma, power)):
        raise ValueError(f"sigma (a pair) and power must be finite and ≥ 0, got {sigma}, {power}")
    scatter = np.linspace(1, 0, iterations + 1)[1:] ** power * (sigma[0] - sigma[1]) + sigma[1]

    random = np.random.default_rng(check_range("seed", seed, 0, MAX_SEED))
    points = np.empty((plants * (most + 1), low.size))
    points[:plants] = random.uniform(low, high, (plants, low.size))
    if x0 is not None:
        first = np.atleast_2d(np.asarray(x0, np.float64))
        if first.shape[1:] != low.shape or len(first) > plants or not np.isfinite(first).all():
            raise ValueError(f"x0 must be at most {plants} finite points of length {low.size}")
        points[: len(first)] = np.clip(first, low, high)

    history = np.empty(iterations)
    box = np.stack([low, high, unit])
    arguments = (tuple(args), points, box, scatter, plants, fewest, most, random, history)
    grow = _compiled_for(objective, arguments) if is_jitted(objective) else _grow.py_func
    best, nfev = grow(objective, *arguments)
    if np.isnan(history[-1]):
        raise ValueError(f"the objective was NaN at all {nfev} points that were tried")
    return OptimizeResult(points[best].copy(), float(history[-1]), int(nfev), history)


def _check_bounds(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    low, high = (np.atleast_1d(np.asarray(bound, np.float64)) for bound in (lower, upper))
    if np.ndim(lower) == 0 or np.ndim(upper) == 0:
        low, high = np.broadcast_arrays(low, high)
    if low.ndim != 1 or low.size == 0 or low.shape != high.shape:
        raise ValueError(f"the bounds must be vectors of one length, got {low.shape}, {high.shape}")
    with np.errstate(invalid="ignore", over="ignore"):
        if not (np.isfinite(high - low) & (low <= high)).all():
            raise ValueError("the bounds must be finite, with lower ≤ upper")
    return low, high


def _compiled_for(objective: Any, arguments: tuple[Any, ...]) -> Any:
    """Compile the loop for the objective's signature, not its identity, so that it is cached."""
    types = [numba.typeof(argument) for argument in arguments]
    signature = objective.typingctx.resolve_function_type(
        numba.typeof(objective), (numba.float64[::1], *types[0]), {}
    )
    if signature is None or not isinstance(signature.return_type, numba.types.Number):
        raise ValueError("the objective must take a float64 vector (and args) and return a number")
    return _grow.compile((numba.types.FunctionType(signature.return_type(*signature.args)), *types))


@kernel
def _grow(
    objective: Any,
    args: Any,
    points: Floats,
    box: Floats,
    scatter: Floats,
    plants: int,
    fewest: int,
    most: int,
    random: np.random.Generator,
    history: Floats,
) -> tuple[int, int]:
    """The search. It runs as Python around a Python objective, and compiled around a jitted one.

    Points never move: `order` lists their rows, the plants by rank and then the free ones.
    """
    order = np.arange(len(points))
    costs = np.empty(len(points))
    start, stop, nfev = 0, plants, 0
    for iteration in range(len(scatter) + 1):
        if iteration > 0:
            start = plants
            sigma = scatter[iteration - 1]
            stop = _sow(points, costs, order, box, sigma, plants, fewest, most, random)
        for place in range(start, stop):
            # A copy, because the objective may keep or change its argument.
            costs[order[place]] = objective(points[order[place]].copy(), *args)
        nfev += stop - start
        _rank(costs, order, plants, start, stop)
        history[max(iteration - 1, 0)] = costs[order[0]]
    return order[0], nfev


@kernel
def _sow(
    points: Floats,
    costs: Floats,
    order: NDArray[np.intp],
    box: Floats,
    sigma: float,
    plants: int,
    fewest: int,
    most: int,
    random: np.random.Generator,
) -> int:
    """Scatter every plant's seeds into the free rows; return the end of the used ones."""
    best = worst = costs[order[0]]
    for rank in range(plants):
        if costs[order[rank]] < np.inf:
            worst = costs[order[rank]]
    stop = plants
    for rank in range(plants):
        parent = order[rank]
        fitness = (worst - costs[parent]) / (worst - best)
        if not 0 <= fitness <= 1:  # all plants are alike, or this cost is no finite number
            fitness = 1.0 if costs[parent] == best or np.isnan(best) else 0.0
        for _ in range(int(fewest + (most - fewest) * fitness)):
            for axis in range(points.shape[1]):
                value = points[parent, axis] + sigma * box[2, axis] * random.standard_normal()
                points[order[stop], axis] = min(max(value, box[0, axis]), box[1, axis])
            stop += 1
    return stop


@kernel
def _rank(costs: Floats, order: NDArray[np.intp], plants: int, start: int, stop: int) -> None:
    """Insert the newcomers among the ranked plants. They win ties, and so cross plateaus."""
    for place in range(start, stop):
        cost = costs[order[place]]
        while place > 0:
            ahead = min(place, plants) - 1
            rival = costs[order[ahead]]
            if not (cost <= rival or np.isnan(rival)):
                break
            order[ahead], order[place] = order[place], order[ahead]
            place = ahead
