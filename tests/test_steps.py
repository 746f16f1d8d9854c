"""Every step and experiment of the book. For one chapter: pytest -k 07 -rP."""

from functools import partial
from itertools import groupby
import os
from pathlib import Path
import shutil
import subprocess

import pytest
from ruff import find_ruff_bin
from vksteps.book import write_files
from vksteps.book.exercises import load_experiment
from vksteps.book.manifest import load_book
from vksteps.diff.patches import diff_files
from vksteps.runs import run_all
from vksteps.site.transcript import charts_timings, same_picture, steady_lines
from vksteps.steps.mail import mail, mail_name
from vksteps.tutor.folders import start
from vksteps.tutor.lessons import steps_of

CHAPTERS = load_book().chapters
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda c: c.slug)


def assert_clean(run, what):
    assert run.status == 0 and not run.messages, f"{what} printed:\n{run.output}"
    assert "validation layer was not found" not in run.output
    assert "Validation" not in run.output, f"{what} printed:\n{run.output}"


@each_chapter
def test_every_step_runs_without_a_message(chapter, run_cache):
    steps = steps_of(chapter)
    # The last step is the chapter, so that needs a run of its own only for its full-size job.
    finished = chapter.program() if "--count" in steps[-1].args else steps[-1].program
    *runs, whole = run_all([*(step.program for step in steps), finished], run_cache)
    for step, run in zip(steps, runs, strict=True):
        patches = diff_files(step.before, step.after)
        size = f"+{sum(p.added for p in patches)} -{sum(p.removed for p in patches)}"
        print(f"== step {step.number} ({size}): {step.title}\n{run.output}{run.picture or ''}")
    for step, run in zip(steps, runs, strict=True):
        assert_clean(run, f"step {step.number}")
    assert_clean(whole, "the chapter")
    (instance,) = [call for call in whole.calls if call.name == "vkCreateInstance"]
    assert "VK_LAYER_KHRONOS_validation" in instance.args["pCreateInfo"]["ppEnabledLayerNames"]
    assert 3 <= len(steps) <= 20


def shows_something_new(chapter, run, earlier):
    redrawn = run.picture and not (charts_timings(chapter, earlier) or same_picture(run, earlier))
    return bool(redrawn or set(steady_lines(run)) - set(steady_lines(earlier)))


def dull_stretches(chapter, run_cache):
    steps, base = steps_of(chapter), chapter.base
    programs = [step.program for step in steps]
    if base:
        programs.insert(0, base.program() if base.is_starter else steps_of(base)[-1].program)
    runs = dict(enumerate(run_all(programs, run_cache), 0 if base else 1))

    def is_dull(number):
        return number - 1 in runs and not shows_something_new(
            chapter, runs[number], runs[number - 1]
        )

    numbers = [step.number for step in steps]
    return [list(stretch) for dull, stretch in groupby(numbers, is_dull) if dull]


@each_chapter
def test_no_more_than_two_steps_in_a_row_show_nothing_new(chapter, run_cache):
    assert not [steps for steps in dull_stretches(chapter, run_cache) if len(steps) > 2]


@each_chapter
def test_no_step_uses_a_name_that_it_lacks(chapter, tmp_path):
    """A run does not reach every branch."""
    for step in steps_of(chapter):
        write_files(tmp_path, {f"step_{step.number}.py": step.after["main.py"]})
    command = [find_ruff_bin(), "check", "--isolated", "--select=F811,F821"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@each_chapter
def test_the_experiment_draws_a_validation_message(chapter, run_cache):
    experiment = load_experiment(chapter)
    assert experiment, "exercises/break_it.md is missing"
    (run,) = run_all([experiment.program], run_cache)
    print(run.output)
    assert run.messages
    assert run.status != 0


@each_chapter
@pytest.mark.parametrize("tool", ["git am", "patch"])
def test_the_patches_rebuild_the_chapter_from_its_start_byte_for_byte(chapter, tool, tmp_path):
    if not shutil.which(tool.split()[0]):
        pytest.skip(f"this system has no {tool}")
    folder = tmp_path / "folder"
    identity = ["-c", "user.name=A reader", "-c", "user.email=reader@localhost"]
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    run = partial(subprocess.run, cwd=folder, check=True, env=env)
    start(chapter, folder, None)
    write_files(tmp_path, {mail_name(step): mail(step) for step in steps_of(chapter)})
    patches = sorted(tmp_path.glob("*.patch"))
    if tool == "patch":
        for patch in patches:
            run(["patch", "-p1", "--batch", "--fuzz=0", "-i", patch])
    else:
        if not chapter.base:
            (folder / "main.py").unlink()  # git creates no file over an empty one
        commit = ["commit", "--allow-empty", "-m", "Start"]
        for words in (["init"], ["add", "."], commit, ["am", *patches]):
            run(["git", *identity, *words])
    paths = [folder / "main.py", *filter(Path.is_file, folder.glob("shaders/**/*"))]
    rebuilt = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    assert rebuilt == {name: chapter.path_of(name).read_bytes() for name in chapter.files}
