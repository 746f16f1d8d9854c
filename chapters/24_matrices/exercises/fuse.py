"""A kernel with cooperative matrices gives the product with its negative numbers made 0."""

import numpy as np
from vksteps.tutor.goal import CARD, Seen, Trial, goal_of, require

ARGS = ["--shape", "20x5x10", "--rounds", "1"]
TRIALS = [Trial("--shape 19x21x17 --rounds 1", on=CARD)]  # which has cooperative matrices


def relu(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum(a @ b, 0)


def check(run: Seen) -> None:
    goal = goal_of(__file__)
    kernels = goal.check_products(run, np.matmul, relu)
    is_fused = any(goal.has_blocks(each) for each, rule in kernels.items() if rule is relu)
    require(is_fused, "Have the cooperative kernel make its negative sums 0.")
