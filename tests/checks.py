"""What a run must look like when it ends."""


def assert_clean(run):
    assert (run.status, run.messages) == (0, []), run.output


def assert_refused(run, *words):
    """The run ended with one line of explanation, which holds these words."""
    lines = [line for line in run.output.splitlines() if not line.startswith("Using device")]
    assert (run.status, run.messages, len(lines)) == (1, [], 1), run.output
    assert all(word in lines[0] for word in words), run.output


def assert_torn_down(run):
    """All that was created has been destroyed, the instance last, and validation saw no fault."""
    assert not run.messages and "Traceback" not in run.output, run.output
    made = ("vkCreate", "vkAllocateMemory", "glfwCreate")
    created = {
        handle for call in run.calls if call.name.startswith(made) for handle in call.created
    }
    ends = [call for call in run.calls if call.name.startswith(("vkDestroy", "vkFreeMemory"))]
    assert created == {list(call.args.values())[-2] for call in ends}
    assert run.calls[-1].name == "vkDestroyInstance"


def calls_to(run, name):
    return [call for call in run.calls if call.name == name]


def snapshot(folder):
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}
