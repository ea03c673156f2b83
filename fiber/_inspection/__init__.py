"""Measuring and judging plies: batches, verdicts and angle maps."""
