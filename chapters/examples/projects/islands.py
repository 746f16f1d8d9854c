"""Give each island of a map the number of its first cell."""

import numpy as np

TITLE = "Islands"


def make_cases(random: np.random.Generator) -> list[tuple[np.ndarray, dict[str, int]]]:
    snake = np.zeros((41, 35), bool)
    snake[::2] = snake[1::4, -1] = snake[3::4, 0] = True
    return [(random.random((37, 53)) < 0.5, {}), (snake, {}), (random.random((1, 70)) < 0.7, {})]


def solve(land: np.ndarray) -> np.ndarray:
    labels = np.zeros_like(land)
    unvisited = {(y, x) for y, x in np.argwhere(land).tolist()}
    for first in sorted(unvisited):
        todo = [first]
        while todo:
            y, x = cell = todo.pop()
            if cell in unvisited:
                unvisited.remove(cell)
                labels[cell] = first[0] * land.shape[1] + first[1] + 1
                todo += [(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)]
    return labels
