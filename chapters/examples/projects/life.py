"""Conway's Life, on a board whose edges are joined."""

import numpy as np

TITLE = "Life"


def make_cases(random: np.random.Generator) -> list[tuple[np.ndarray, dict[str, int]]]:
    shapes = {7: (45, 70), 10: (101, 33), 1: (3, 130)}
    return [(random.random(shape) < 0.35, {"steps": steps}) for steps, shape in shapes.items()]


def solve(board: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        around = sum(np.roll(board, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)) - board
        board = ((around == 3) | ((around == 2) & (board == 1))).astype(np.uint32)
    return board
