"""The derivatives for the shapes' colours are those of the new loss, as NumPy works them out."""

import numpy as np
from vksteps.tutor.goal import Seen, Trial, goal_of, require
from vksteps.tutor.results import last_maker

ARGS = ["--shapes", "7", "--rounds", "1"]
TRIALS = [Trial("--input FILE --shapes 7 --rounds 1", file=goal_of(__file__).FLAG)]


def check(run: Seen) -> None:
    goal = goal_of(__file__)
    result = next(each for each in run.computed if len(each.data or b"") == 7 * 48)
    work = last_maker(run, result)
    shapes, samples = goal.read_floats(work, 7, 12), goal.read_floats(work, 7 * 16, 8)
    shares, colors = goal.paint_as(lambda x, y: x * x + y * y, shapes, samples[:, :2])
    miss = colors - samples[:, 4:7]
    expected = shares.T @ (miss / np.sqrt((miss**2).sum(axis=1, keepdims=True) + 0.01))
    found = np.frombuffer(result.data or b"", np.float32).reshape(7, 12)[:, 8:11]
    advice = "Make a point's loss sqrt(dot(miss, miss) + 0.01), in gradient.slang."
    require(np.allclose(found, expected, atol=0.02), advice, at=work)
