"""With `--brush Star`, the GPU paints what NumPy does with the star's formula."""

import numpy as np
from vksteps.tutor.goal import Seen, Trial, goal_of, require
from vksteps.tutor.results import last_maker

ARGS = ["--brush", "Star", "--shapes", "7", "--rounds", "1"]
TRIALS = [Trial("--input FILE --brush Star --shapes 7 --rounds 1", file=goal_of(__file__).FLAG)]


def check(run: Seen) -> None:
    result = next(each for each in run.computed if len(each.data or b"") == 7 * 16 * 16)
    totals = np.frombuffer(result.data or b"", np.float32).reshape(-1, 4)
    work = last_maker(run, result)
    goal = goal_of(__file__)
    shapes, points = goal.read_floats(work, 7, 12), goal.read_floats(work, 7 * 16, 2)
    _, colors = goal.paint_as(lambda x, y: (x * y) ** 2 + (x * x + y * y) / 2, shapes, points)
    is_star = np.allclose(totals[:, :3] / totals[:, 3:], colors, atol=0.01)
    require(is_star, "Give Star the remoteness x²y² + (x² + y²) / 2.", at=work)
