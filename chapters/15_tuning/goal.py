"""Every kernel sums the numbers exactly, for an odd count and a tiny one too, and finds its buffers
by address. Among them are one with shared memory and, where the device can, one with subgroups and
one with specialization constants. Timestamps time them, if the queue has a clock. Pipelines come
through a cache whose data you keep. A recorded job is submitted again and again, and the round trip
turns *x* into 2*x* + 1.
"""

from collections import Counter

import numpy as np
from vksteps.tutor.goal import CARD, MINIMUM, Lack, Seen, Trial, require
from vksteps.tutor.results import compare_numbers, last_maker
from vksteps.tutor.watch.records import Download, Pipeline, Resource, Work

TRIALS = [
    Trial("--count 70001 --warm-up 0"),
    Trial("--count 16385 --warm-up 0 --output result.png", on=CARD),
    Trial("--count 3 --warm-up 0", on=MINIMUM),
]
SUBGROUP_ARITHMETIC = 63  # SPIR-V's capability
INDIRECT_WORDS = 4  # a lane may keep the arguments of its dispatch at its end


def check(run: Seen) -> None:
    summing = check_results(run)
    shaders = [shader for each in summing for _, shader in each.shaders]
    with_subgroups = [each for each in shaders if SUBGROUP_ARITHMETIC in each.capabilities]
    is_shared = any(each.has_shared_memory for each in shaders)
    require(is_shared, "Add a kernel that sums in shared memory.", "shared float")
    if run.trial.on == CARD:
        require(with_subgroups, "Add a kernel that sums by subgroups.", "subgroupAdd")
        is_special = any(each.info["stage"]["pSpecializationInfo"] for each in summing)
        require(is_special, "Tune a kernel by specialization constants.", "VkSpecializationInfo")
        is_timed = run.calls_to("vkCmdWriteTimestamp") and run.calls_to("vkGetQueryPoolResults")
        require(is_timed, "Time the kernels with timestamps.", "vkCmdWriteTimestamp2")
    is_cached = any(each.made.args["pipelineCache"] for each in summing)
    is_kept = run.calls_to("vkGetPipelineCacheData")
    require(is_cached and is_kept, "Use a pipeline cache, and save it.", "vkCreatePipelineCache")
    plays = Counter(id(work.call) for work in run.works("vkCmdDispatch"))
    require(max(plays.values()) > 1, "Submit a recorded job more than once.", "class Job")


def check_results(
    run: Seen, factor: float = 2, term: float = 1, powers: tuple[int, ...] = (1,)
) -> dict[Pipeline, int]:
    """Return the pipelines that summed, and which power. The exercises ask for other jobs."""
    summing: dict[Pipeline, int] = {}
    left: dict[tuple[Resource, int], np.ndarray] = {}  # in each lane, by its last trip
    for result in run.computed:
        maker, found = last_maker(run, result), np.frombuffer(result.data or b"", np.float32)
        advice = "Give the kernel its buffers by address."
        require(maker.reading("address"), advice, "buffer_reference", maker)
        given, lane = _find_input(run, result), (result.access.resource, result.access.start)
        is_as_long = len(found) > max(INDIRECT_WORDS, len(given) - INDIRECT_WORDS)
        if is_as_long or 1 < len(found) == len(given) or _is_trip(found, given, factor, term):
            _check_trip(maker, found, given, left.get(lane), factor * given + term)
            left[lane] = found if _is_in_place(maker) else given
        elif not result.is_used_by_gpu:  # or they are only partial sums
            pipelines = [work.pipeline for work in run.behind(result.works) if work.pipeline]
            summing |= dict.fromkeys(pipelines, _check_sum(maker, found, given, powers))
    require(summing, "Sum the numbers by dispatches, and read the total.", "def record_sum")
    require(left, "Take an array to the GPU and back.", "scale.comp")
    return summing


def _find_input(run: Seen, result: Download) -> np.ndarray:
    """The longest array that went into it."""
    maker = last_maker(run, result)
    own = [use.data for use in maker.reading("address") if use.data]
    inputs = own if own and len(own[0]) == len(result.data or b"") > 4 else run.given_for(result)
    require(inputs, "Give this kernel the numbers.", "write_buffer", maker)
    return np.frombuffer(max(inputs, key=len), np.float32)


def _is_trip(found: np.ndarray, given: np.ndarray, factor: float, term: float) -> bool:
    return min(len(found), len(given)) > 2 and np.allclose(found[:3], factor * given[:3] + term)


def _is_in_place(work: Work) -> bool:
    return work.reading("address")[0].resource is work.writing()[0].resource


def _check_sum(maker: Work, found: np.ndarray, given: np.ndarray, powers: tuple[int, ...]) -> int:
    """Python may add up the last few partial sums."""
    totals = [np.sum(given.astype(float) ** power) for power in powers]
    matches = np.isclose([[found[0]], [found.sum()]], totals, 1e-6, 1e-3).any(axis=0)
    if not matches.any():
        reason = f"It makes the sum of {len(given):,} numbers {found[0]}, and not {totals[0]}."
        raise Lack("Check this kernel and its passes.", reason, maker.call.places, "def record_sum")
    return powers[matches.argmax()]


def _check_trip(
    maker: Work,
    found: np.ndarray,
    given: np.ndarray,
    before: np.ndarray | None,
    expected: np.ndarray,
) -> None:
    """A lane is seldom full, so only as far as Python has written to it since its last trip."""
    size = min(len(found), len(given)) - INDIRECT_WORDS
    new = (
        [0]
        if before is None
        else np.flatnonzero(given[:size].view("u4") != before[:size].view("u4"))
    )
    size = max(new[-1:], default=0) + 1
    if fault := compare_numbers(found[:size], expected[:size], given[:size]):
        raise Lack("Check the round trip's kernel.", fault, maker.call.places, "scale.comp")
