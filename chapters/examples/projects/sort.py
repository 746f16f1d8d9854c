"""Sort any number of keys."""

import numpy as np

TITLE = "Sort"


def make_cases(random: np.random.Generator) -> list[tuple[np.ndarray, dict[str, int]]]:
    repeated = random.choice([0, 1, 7, 2**31 - 1, 2**31, 2**32 - 1], size=4097)
    return [(random.integers(2**32, size=1000), {}), (repeated, {}), (np.array([5, 3]), {})]


def solve(keys: np.ndarray) -> np.ndarray:
    return np.sort(keys)
