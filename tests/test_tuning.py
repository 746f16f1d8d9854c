"""Chapter 15: sums of any count, round trips of any array, clocks, and the pipeline cache."""

import re
from textwrap import dedent, indent

from checks import assert_clean, assert_refused, assert_torn_down, calls_to
import pytest
from simulated import simulate
from vksteps.assets import charts

TINY = ("--count", 1009, "--warm-up", 0)
ONE_KERNEL = ("    return plans\n", "    return plans[:1]\n")
HARNESS = """
from lesson import *
from hypothesis import example, given, settings, strategies as st

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=25)
with support.explain_failures(), ExitStack() as stack:
    gpu = open_gpu(stack, "")
"""


@pytest.fixture
def run_with_gpu(book, run_code):
    """Run statements that have the chapter's names, a `stack` and a `gpu`, under validation."""
    chapter = book.chapter("15")

    def run(body, **options):
        files = {**chapter.files, **chapter.library, "lesson.py": chapter.files["main.py"]}
        files["main.py"] = HARNESS + indent(dedent(body), "    ")
        result = run_code(files, **options)
        assert_clean(result)
        return result

    return run


@pytest.mark.parametrize(("vector_bits", "subgroup"), [(128, 4), (256, 8), (512, 16)])
def test_every_kernel_sums_any_count_at_any_subgroup_size(run_with_gpu, vector_bits, subgroup):
    body = """
        import lesson
        lesson.MOST_GROUPS = 37  # so that passes are split at these counts too
        kernels = [create_kernel(stack, gpu, plan) for plan in plan_sums(gpu)]
        assert len(kernels) == 9

        @settings(seeded, max_examples=4)
        @given(st.integers(1, 140_000))
        @example(2)
        @example(513)
        @example(65_536)
        @example(65_537)
        def sums_match(count):
            with ExitStack() as inner:
                numbers = create_numbers(inner, gpu, count)
                for kernel in kernels:
                    check_sum(gpu, kernel, numbers)
                    assert numbers.answer[0] == numbers.values.astype(int).sum()

        sums_match()
    """
    # Optimising these kernels would take lavapipe far longer than running them.
    env = {"LP_NATIVE_VECTOR_WIDTH": str(vector_bits), "GALLIVM_PERF": "nopt"}
    run = run_with_gpu(body, env=env)
    assert f"A subgroup here has {subgroup} " in run.output


def test_a_pass_of_more_workgroups_than_one_dispatch_allows(run_with_gpu):
    body = """
        kernel = create_kernel(stack, gpu, plan_sums(gpu)[0])
        check_sum(gpu, kernel, create_numbers(stack, gpu, 65_535 * 256 + 3))
    """
    first, second, *_ = calls_to(run_with_gpu(body, **simulate("minimum")), "vkCmdDispatch")
    assert (first.args["groupCountX"], second.args["groupCountX"]) == (65_535, 1)


def test_the_check_notices_one_missing_number(run_chapter):
    edit = ("shaders/pass.glsl", "i < count ?", "i < count && i != 1000 ?")
    run = run_chapter("15", *TINY, edits=[edit])
    assert run.status == 1 and "unlike NumPy" in run.output


def test_the_check_notices_a_wrong_round_trip(run_chapter):
    run = run_chapter("15", *TINY, edits=[ONE_KERNEL, ("shaders/scale.comp", "+ 1.0", "+ 2.0")])
    assert run.status == 1 and "differ from NumPy's" in run.output


def test_the_longest_bar_is_the_fastest_kernel_and_lengths_are_in_proportion():
    pixels = charts.bars("", {"slow": 100, "fast": 400}, "GB/s")[..., :3]
    slow, fast = ((pixels == color).all(axis=2).sum(axis=1) for color in charts.LABEL_COLORS[:2])
    assert slow.argmax() < fast.argmax() and fast.max() / slow.max() == pytest.approx(4, 0.02)


def test_the_speeds_that_the_page_stresses_are_those_of_its_measured_figures(book):
    chapter = book.chapter("15")
    figures = [chapter.page.parent / "figures" / name for name in ("kernels.svg", "trips.svg")]
    measured = re.findall(r"[\d,.]+ (?:GB/s|ms)", "".join(f.read_text("utf-8") for f in figures))
    stressed = re.findall(r"\*\*([\d,.]+ (?:GB/s|ms))\*\*", " ".join(chapter.source.split()))
    assert stressed and set(stressed) <= set(measured)


def test_a_minimum_device_is_told_what_it_lacks_and_is_timed_by_python(run_chapter):
    run = run_chapter("15", *TINY, **simulate("minimum"))
    assert_clean(run)
    assert "lacks VK_SUBGROUP_FEATURE_ARITHMETIC_BIT" in run.output
    assert re.findall(r"^(\w+) .* GB/s", run.output, re.MULTILINE) == ["pairs", "shared"]
    assert not calls_to(run, "vkCmdWriteTimestamp2")


def test_workgroups_stay_within_the_limits_and_a_clock_may_wrap(run_with_gpu):
    body = """
        gpu.limits.maxComputeWorkGroupInvocations = 128
        assert {plan.constants[0] for plan in plan_wide(gpu)} == {128}

        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(gpu.physical)
        families[gpu.family].timestampValidBits, gpu.limits.timestampPeriod = 36, 2.0
        vk.vkGetPhysicalDeviceQueueFamilyProperties = lambda _: families
        ticks = np.uint64([2**36 - 100, 400])
        vk.vkGetQueryPoolResults = lambda *_, pData, **__: np.copyto(pData, ticks)
        kernel = create_kernel(stack, gpu, plan_sums(gpu)[0])
        timer = record_timed_sum(stack, gpu, kernel, create_numbers(stack, gpu, 1))
        print(f"{timer() * 1e9:.0f} ns")
    """
    assert "\n1000 ns" in run_with_gpu(body).output


@pytest.mark.parametrize("device", ["plain", "discrete"])
def test_any_array_makes_the_round_trip(run_with_gpu, device):
    body = """
        os.cpu_count = lambda: 3
        trip = create_trip(stack, gpu, create_kernel(stack, gpu, SCALE))
        forms = {
            "plain": lambda a: a,
            "strided": lambda a: a.repeat(2)[::2],
            "reversed": lambda a: a[::-1],
            "transposed": lambda a: np.stack([a, -a]).T,
            "broadcast": lambda a: np.broadcast_to(a, (2, a.size)),
            "unaligned, read-only": lambda a: np.frombuffer(b"x" + a.tobytes(), "f4", offset=1),
            "big-endian": lambda a: a.astype(">f4"),
            "doubles": lambda a: a.astype(float),
            "integers": lambda a: a.astype(np.int16),
            "scalar": lambda a: np.array(a[:1].sum()),
        }
        edges = st.sampled_from([0, 1, 511, 513, 2**19 - 1, 2**19, PIECE + 1])

        @seeded
        @given(edges | st.integers(0, 5000), st.sampled_from(list(forms)))
        @example(3 * PIECE + 7, "unaligned, read-only")
        def comes_back_right(count, form):
            array = forms[form](np.random.default_rng(count).integers(999, size=count).astype("f4"))
            before, result = array.copy(), trip(array)
            trip(np.ones(600, np.float32))  # the next trip must leave this result alone
            assert result.dtype == np.float32 and result.flags.writeable
            assert np.array_equal(result, 2 * before + 1) and np.array_equal(array, before)

        for form in forms:
            comes_back_right = example(1009, form)(comes_back_right)
        comes_back_right()

        arrays = [np.full(5000, number, np.float32) for number in range(40)]
        with ThreadPoolExecutor(4) as callers:
            assert np.array_equal(list(callers.map(trip, arrays)), 2 * np.array(arrays) + 1)
    """
    run = run_with_gpu(body, **simulate(device))
    assert len({call.thread for call in calls_to(run, "vkQueueSubmit2")}) > 2


def test_a_result_is_the_callers_for_as_long_as_any_view_of_it_is_held(run_with_gpu):
    body = """
        held = {}
        with ExitStack() as inner:
            trip = create_trip(inner, gpu, create_kernel(inner, gpu, SCALE))

            @seeded
            @given(st.integers(0, 3), st.sampled_from([2**17, 200_001]), st.integers(0, 999))
            def keeps_its_numbers(slot, count, number):
                held[slot] = trip(np.full(count, number))[-9:][::2], 2 * number + 1
                assert all((view == value).all() for view, value in held.values())

            keeps_its_numbers()
            held.clear()
            last = trip(np.ones(100_000))
        assert (last == 3).all()
    """
    sizes = [c.args["pCreateInfo"]["size"] for c in calls_to(run_with_gpu(body), "vkCreateBuffer")]
    assert (sizes.count(4 * 2**17), sizes.count(4 * 2**18)) == (2, 2)


def test_only_an_intact_cache_from_this_driver_reaches_it(run_with_gpu, tmp_path):
    body = """
        def reopen():
            with ExitStack() as inner:
                create_kernel(inner, gpu, SCALE, create_cache(inner, gpu))

        reopen()
        (path,) = CACHE.glob("pipelines-*")
        good = path.read_bytes()
        reopen()
        for bad in (b"", good[:-1], good + b"x", good[:-1] + bytes([good[-1] ^ 1]), b"a letter"):
            path.write_bytes(bad)
            reopen()
        reopen()  # the file has been mended

        about = vk.vkGetPhysicalDeviceProperties(gpu.physical)
        about.driverVersion += 1
        vk.vkGetPhysicalDeviceProperties = lambda _: about
        reopen()
        path.unlink()
        path.mkdir()  # now it can be neither read nor written
        reopen()
    """
    run = run_with_gpu(body, env={"VKSTEPS_CACHE": str(tmp_path / "a cache")})
    infos = [call.args["pCreateInfo"] for call in calls_to(run, "vkCreatePipelineCache")]
    loaded = [bool(info.get("initialDataSize")) for info in infos]
    assert loaded == [False, True, *[False] * 5, True, False, False]


def test_a_count_past_the_limit_is_refused(run_chapter):
    assert_refused(run_chapter("15", "--count", 2**30 + 1), "--count", "1,073,741,824")


@pytest.mark.parametrize(("fault", "status"), [("SIGINT", 130), ("VK_ERROR_DEVICE_LOST", 1)])
def test_a_failure_in_a_lane_tears_everything_down(run_chapter, fault, status):
    # The upload is the first submit, and the small trips are the next seven.
    edits = [("    return plans\n", "    return []\n")]
    options = simulate("plain", f"vkQueueSubmit2:9={fault}")
    run = run_chapter("15", "--count", 2**21, "--warm-up", 0, edits=edits, **options)
    assert run.status == status and "1,024 floats go there" in run.output
    assert_torn_down(run)
