"""The space bar stops the time and starts it again, and the camera flies meanwhile."""

from vksteps.tutor.goal import Seen, Trial, goal_of, require

ARGS = ["--output", "result.png", "--size", "160x120"]
GOAL = goal_of(__file__)
DEEDS = "2 press KEY_SPACE\n2 press KEY_W\n4 release KEY_SPACE\n6 press KEY_SPACE"
TRIALS = [Trial("--size 160x120 --frames 9 --shader FILE", file=GOAL.PLAIN, deeds=DEEDS)]


def check(run: Seen) -> None:
    told = [GOAL.pushed_in(run, frame) for frame in range(9)]
    times = [each[GOAL.TIME] for each in told]
    require(0 < times[3] == times[4] == times[5], "Let a press of the space bar stop the time.")
    require(any(told[3][GOAL.EYE] != told[5][GOAL.EYE]), "Let the camera fly during the pause.")
    require(times[8] > times[5], "Let a second press start the time again.")
    require(times[8] - times[5] < 3.5 / 60, "Go on from where the time stopped, with no leap.")
