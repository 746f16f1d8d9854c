"""The round trip's factor and offset arrive as specialization constants."""

import struct

from vksteps.tutor.goal import Seen, goal_of, require

ARGS = ["--count", "4000", "--warm-up", "0"]


def check(run: Seen) -> None:
    stages = [work.pipeline.info["stage"] for work in run.works("vkCmdDispatch") if work.pipeline]
    given = [(stage["pSpecializationInfo"] or {}).get("pData") or b"" for stage in stages]
    halves = struct.pack("f", -0.5), struct.pack("f", 0.5)  # added, or taken away
    threes = struct.pack("f", 3), struct.pack("I", 3)
    is_given = any(
        half in data and three in data for data in given for half in halves for three in threes
    )
    require(is_given, "Give a pipeline 3 and -0.5 among its specialization constants.")
    goal_of(__file__).check_results(run, factor=3, term=-0.5)
