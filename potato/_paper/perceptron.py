"""The sigmoid perceptron (Eq. 5), its mean squared error (Eq. 6) and the two ways to lower it.

Weights are one vector: for each hidden neuron its input weights, its bias and its output weight;
then the output's bias. Samples are the columns of a float32 array with the rows named below.
"""

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from .iwo import Floats, iwo

TARGET, SHARE = 3, 4  # rows 0 to 2 are the inputs, standardised; unused ones are 0
WEIGHT_LIMIT = 40.0
START_SCATTER = 2.0
# The weeds' scatter at the start and the end: the usual one, and the best of six that were tried.
WEED_SIGMA = {"paper": (3.0, 0.001), "default": (6.0, 0.3)}
LEARNING_RATE = 0.5  # likewise the best of six
MOMENTUM, MEMORY = 0.9, 0.99  # Adam's two decay rates
EPOCHS_AN_ITERATION = 5  # by then the error has levelled off, as the weeds' has

Samples = NDArray[np.float32]


def fit(
    samples: Samples,
    inputs: int,
    hidden: int,
    optimizer: str,
    preset: str,
    iterations: int,
    seed: int,
) -> tuple[Floats, Floats]:
    """Return the weights, and the least error after each iteration."""
    random = np.random.default_rng(seed)
    size = hidden * (inputs + 2) + 1
    if optimizer == "iwo":
        found = iwo(
            mean_squared_error,
            np.full(size, -WEIGHT_LIMIT),
            WEIGHT_LIMIT,
            args=(samples, inputs),
            x0=random.normal(0, START_SCATTER, (20, size)),
            sigma=WEED_SIGMA[preset],
            iterations=iterations,
            seed=seed,
        )
        return found.x, found.history
    weights = random.normal(0, 1, size)
    history = np.empty(iterations * EPOCHS_AN_ITERATION)
    descend(weights, samples, inputs, LEARNING_RATE, history)
    return weights, history[EPOCHS_AN_ITERATION - 1 :: EPOCHS_AN_ITERATION]


@kernel(fastmath=True)
def sigmoid(z: float32) -> float32:
    """1 / (1 + exp(-z)) within 1e-6, from a Padé fraction: a call of exp would not vectorise."""
    u = min(max(z, float32(-16)), float32(16)) * float32(1 / 32)
    even = float32(1) + u * u * float32(1 / 3)
    rising, falling = even + u, even - u  # their ratio is exp(z / 16)
    for _ in range(4):
        rising *= rising
        falling *= falling
    return rising / (rising + falling)


@kernel(inline="always")
def _neuron(weights: Floats, at: int, inputs: int) -> tuple[float32, float32, float32, float32]:
    second = float32(weights[at + 1] if inputs > 1 else 0.0)
    third = float32(weights[at + 2] if inputs > 2 else 0.0)
    return float32(weights[at]), second, third, float32(weights[at + inputs])


@kernel(fastmath=True)
def output_sums(weights: Floats, samples: Samples, inputs: int) -> Samples:
    """Return each sample's output before the sigmoid."""
    # Samples are the inner loop, which makes it eight wide.
    sums = np.empty(samples.shape[1], float32)
    for i in range(len(sums)):
        sums[i] = weights[-1]
    for at in range(0, len(weights) - 1, inputs + 2):
        a, b, c, bias = _neuron(weights, at, inputs)
        out = float32(weights[at + inputs + 1])
        for i in range(len(sums)):
            z = a * samples[0, i] + b * samples[1, i] + c * samples[2, i] + bias
            sums[i] += out * sigmoid(z)
    return sums


@kernel(fastmath=True)
def mean_squared_error(weights: Floats, samples: Samples, inputs: int) -> float:
    """Return the error over samples that each stand for a share of the pixels."""
    sums = output_sums(weights, samples, inputs)
    total = float32(0)
    for i in range(len(sums)):
        output, target = sigmoid(sums[i]), samples[TARGET, i]
        # A target is the share of potato among the sample's pixels: the last term is their scatter.
        total += samples[SHARE, i] * ((output - target) ** 2 + target * (float32(1) - target))
    return float(total)


@kernel(fastmath=True)
def back_propagate(weights: Floats, samples: Samples, inputs: int, gradient: Floats) -> None:
    """Put the mean squared error's derivatives into `gradient`."""
    deltas = output_sums(weights, samples, inputs)
    total = float32(0)
    for i in range(len(deltas)):
        output = sigmoid(deltas[i])
        slope = float32(2) * output * (float32(1) - output)
        deltas[i] = samples[SHARE, i] * (output - samples[TARGET, i]) * slope
        total += deltas[i]
    gradient[-1] = total
    for at in range(0, len(weights) - 1, inputs + 2):
        a, b, c, bias = _neuron(weights, at, inputs)
        by_a = by_b = by_c = by_bias = by_out = float32(0)
        for i in range(len(deltas)):
            activity = sigmoid(a * samples[0, i] + b * samples[1, i] + c * samples[2, i] + bias)
            delta = deltas[i] * activity * (float32(1) - activity)
            by_a += delta * samples[0, i]
            by_b += delta * samples[1, i]
            by_c += delta * samples[2, i]
            by_bias += delta
            by_out += deltas[i] * activity
        out = weights[at + inputs + 1]
        for k in range(inputs):
            gradient[at + k] = out * (by_a, by_b, by_c)[k]
        gradient[at + inputs] = out * by_bias
        gradient[at + inputs + 1] = by_out


@kernel
def descend(best: Floats, samples: Samples, inputs: int, rate: float, history: Floats) -> None:
    """Run Adam on the whole batch from `best`, and leave there the best weights that it passed."""
    weights = best.copy()
    gradient, mean, square = np.zeros(len(best)), np.zeros(len(best)), np.zeros(len(best))
    least = mean_squared_error(weights, samples, inputs)
    for epoch in range(len(history)):
        back_propagate(weights, samples, inputs, gradient)
        step = rate * np.sqrt(1 - MEMORY ** (epoch + 1.0)) / (1 - MOMENTUM ** (epoch + 1.0))
        for k in range(len(weights)):
            mean[k] += (1 - MOMENTUM) * (gradient[k] - mean[k])
            square[k] += (1 - MEMORY) * (gradient[k] ** 2 - square[k])
            weights[k] -= step * mean[k] / (np.sqrt(square[k]) + 1e-8)
        error = mean_squared_error(weights, samples, inputs)
        if error < least:
            least = error
            for k in range(len(weights)):
                best[k] = weights[k]
        history[epoch] = least
