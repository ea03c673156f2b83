"""The potato paper's method: colour components, the weed optimiser and the perceptron."""
