"""Every kernel sums the numbers exactly, for an odd count and a tiny one too, and finds its buffers
by address. Among them are one with shared memory and, where the device can, one with subgroups and
one with specialization constants. Pipelines come through a cache whose data you keep. A recorded
job is submitted again and again, and the round trip turns *x* into 2*x* + 1.
"""

from collections import Counter

import numpy as np
from vksteps.tutor.goal import CARD, MINIMUM, Lack, Seen, Trial, require
from vksteps.tutor.results import compare_numbers, last_maker
from vksteps.tutor.watch.records import Download, Pipeline

TRIALS = [
    Trial("--count 70001 --warm-up 0"),
    Trial("--count 16385 --warm-up 0 --output result.png", on=CARD),
    Trial("--count 3 --warm-up 0", on=MINIMUM),
]
SUBGROUP_ARITHMETIC = 63  # SPIR-V's capability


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
    require(run.computed, "Sum the numbers by dispatches, and read the total.", "vkCmdDispatch")
    summing: dict[Pipeline, int] = {}
    carried = 0
    for result in run.computed:
        maker, found = last_maker(run, result), np.frombuffer(result.data or b"", np.float32)
        given = _find_input(run, result)
        require(
            maker.reading("address"), "Give the kernel its buffers by address.", "Floats", maker
        )
        if len(found) < len(given) or len(found) == 1:
            totals = [np.sum(given.astype(float) ** power) for power in powers]
            if result.is_used_by_gpu:  # only partial sums
                continue
            matches = np.isclose([[found[0]], [found.sum()]], totals, 1e-6, 1e-3).any(axis=0)
            if not matches.any():
                reason = (
                    f"It makes the sum of {len(given):,} numbers {found[0]}, and not {totals[0]}."
                )
                raise Lack(
                    "Check this kernel and its passes.", reason, maker.call.places, "def record_sum"
                )
            pipelines = [work.pipeline for work in run.behind(result.works) if work.pipeline]
            summing |= dict.fromkeys(pipelines, powers[matches.argmax()])
        else:
            size = min(len(found), len(given))
            is_right = np.isclose(found[:size], factor * given[:size] + term, rtol=1e-5)
            if not is_right[0]:
                reason = compare_numbers(found[:1], factor * given[:1] + term, given[:1])
                raise Lack(
                    "Check the round trip's kernel.", reason, maker.call.places, "scale.comp"
                )
            carried = max(carried, size if is_right.all() else int(is_right.argmin()))
    require(summing, "Sum the numbers by dispatches, and read the total.", "def record_sum")
    advice = (
        f"Take an array to the GPU and back, and have all of it come back as {factor:g}x{term:+g}."
    )
    require(carried >= min(int(run.option("--count") or 1000), 2**16), advice, "scale.comp")
    return summing


def _find_input(run: Seen, result: Download) -> np.ndarray:
    """The longest array that went into it."""
    maker = last_maker(run, result)
    own = [use.data for use in maker.reading("address") if use.data]
    is_trip = own and len(own[0]) == len(result.data or b"") > 4
    inputs = own if is_trip else run.given_for(result)
    require(inputs, "Give this kernel the numbers.", "write_buffer", maker)
    return np.frombuffer(max(inputs, key=len), np.float32)
