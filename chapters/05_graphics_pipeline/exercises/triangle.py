"""One triangle with a red, a green and a blue corner."""

from vksteps.tutor.drawing import find_draws, require_books_picture
from vksteps.tutor.goal import Seen, goal_of, require

ARGS = ["--size", "200x200"]
TRIALS = goal_of(__file__).TRIALS


def check(run: Seen) -> None:
    draws = find_draws(run, is_windowed=False)
    require_books_picture(run, draws)
    for work in draws:
        require(work.call.args["vertexCount"] == 3, "Draw three vertices and no more.", at=work)
