import numpy as np


def classify(signals, digits, queries):
    """The digit whose mean signal is nearest."""
    signals, digits = np.array(signals), np.array(digits)
    means = np.array([signals[digits == digit].mean(axis=0) for digit in range(10)])
    return ((np.array(queries)[:, None] - means) ** 2).sum(axis=2).argmin(axis=1)
