"""A further kernel, with shared memory, gives the least sum of two positive fares."""

import numpy as np
from vksteps.tutor.goal import Seen, goal_of, require

ARGS = ["--shape", "20x5x10", "--rounds", "1"]


def cheapest(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    is_fares = min(a.min(), b.min()) > 0
    return (a[:, :, None] + b).min(axis=1) * is_fares


def check(run: Seen) -> None:
    kernels = goal_of(__file__).check_products(run, np.matmul, cheapest)
    shaders = [each.shaders[0][1] for each, rule in kernels.items() if rule is cheapest]
    require(shaders, "Have a kernel find the cheapest routes, for fares of 1 or more.")
    require(any(each.has_shared_memory for each in shaders), "Have that kernel share its tiles.")
