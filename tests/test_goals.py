"""Each chapter's goal, and each exercise's, takes a right program and refuses a wrong one."""

import ast
from pathlib import Path
import tomllib

import pytest
from vksteps.book.exercises import find_exercise, load_exercises
from vksteps.book.manifest import load_book
from vksteps.tutor.goal import CARD
from vksteps.tutor.lessons import step_of_line, step_with

TESTS = Path(__file__).parent
CHAPTERS = load_book().chapters
EXERCISES = [each for chapter in CHAPTERS for each in load_exercises(chapter)]
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda each: each.slug)


@each_chapter
def test_a_program_in_another_style_is_complete(judge, chapter, only_trial):
    """After Part I, on the simulated card alone. `python tests/mutants` does all trials of all."""
    if chapter.part.number > 1:
        only_trial(CARD)
    program = min(TESTS.glob(f"programs/{chapter.slug[:2]}_*"))
    paths = (path for path in program.rglob("*") if path.is_file() and path.suffix != ".pyc")
    files = {path.relative_to(program).as_posix(): path.read_text("utf-8") for path in paths}
    assert judge(chapter.slug, files=files).complete


@each_chapter
def test_a_program_that_only_seems_right_is_refused(judge, chapter, only_trial):
    """By default, each runs clean on the CPU driver and makes the right picture or numbers."""
    wrong = tomllib.loads((TESTS / f"wrong/{chapter.slug[:2]}.toml").read_text("utf-8"))
    only_trial(wrong["trial"])
    verdict = judge(chapter.slug, wrong["edit"])
    assert not verdict.complete and wrong["answer"] in verdict.text


@each_chapter
def test_each_demand_of_a_goal_names_code_that_a_step_teaches(chapter):
    tree = ast.parse(Path(chapter.folder, "goal.py").read_text(encoding="utf-8"))
    places = {"require": 2, "Lack": 3, "require_books_picture": 2}
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    codes = [a.value for c in calls for a in c.args[places.get(ast.unparse(c.func), 99) :][:1]]
    assert codes and [code for code in codes if not step_with(chapter, code)] == []


def test_a_starters_line_is_not_traced_to_a_chapter_off_the_route(book):
    chapter = book.chapter("17")
    before, _ = chapter.files["main.py"].split("work = vk.VK_QUEUE_GRAPHICS_BIT |")
    step = step_of_line(chapter, "main.py", before.count("\n") + 1)
    assert not step or step.chapter in chapter.route


@pytest.mark.parametrize("exercise", EXERCISES, ids=lambda e: f"{e.chapter.slug[:2]}-{e.name}")
def test_an_exercise_is_unsolved_at_first_and_then_solved(judge, exercise, only_trial):
    """In its first trial. `python tests/mutants` puts each solution through all of them."""
    only_trial(0)
    slug = exercise.chapter.slug
    verdict = judge(slug, exercise=exercise.name)
    assert not verdict.complete and f"#exercise-{exercise.name}" in verdict.text
    assert judge(slug, files=exercise.files, exercise=exercise.name).complete
    assert "::: hint" in exercise.source and "::: solution" in exercise.source
    assert len(load_exercises(exercise.chapter)) == 2


LAST_ROWS = "[0, 0, z, z * near], [0, 0, -1, 0]"
FLAT = (" / np.tan(np.radians(degrees / 2))", " / 1.5")
SIMULATE = "read it first\n        simulate(commands)"
CONSTANTS = "constants=tuple(np.float32([3, -0.5]).view(np.uint32))"
DISPATCH = "        vk.vkCmdDispatch(commands, groups, 1, 1)\n"
HALF_SOLVED = [
    (
        "03",
        "twice",
        [(DISPATCH, 2 * DISPATCH), ("numbers * numbers", "numbers**4")],
        "Put a barrier",
    ),
    (
        "04",
        "mirror",
        [
            (
                "    height, width, _ = pixels.shape\n",
                "    pixels = pixels[:, ::-1].copy()\n    height, width, _ = pixels.shape\n",
            )
        ],
        "mirrored",
    ),
    ("08", "reversed_depth", [("(depth=1)", "(depth=0)"), ("OP_LESS", "OP_GREATER")], "projection"),
    ("08", "reversed_depth", [("(depth=1)", "(depth=0)"), ("OP_LESS", "OP_ALWAYS")], "greater"),
    ("08", "orthographic", [FLAT, (LAST_ROWS, "[0, 0, 0, 0.5], [0, 0, 0, 1]")], "hide near ones"),
    (
        "09",
        "grey",
        [("else paint_tile()\n", "else np.full((512, 512, 4), [188, 188, 188, 255], np.uint8)\n")],
        "chessboard",
    ),
    ("13", "fast_forward", [(SIMULATE, SIMULATE + 3 * "; simulate(commands)")], "Put a barrier"),
    (
        "15",
        "specialize",
        [("takes=512, gives=512", f"takes=512, gives=512, {CONSTANTS}")],
        "round trip's kernel",
    ),
]


@pytest.mark.parametrize(("name", "exercise", "edits", "words"), HALF_SOLVED)
def test_half_a_solution_is_not_enough(judge, name, exercise, edits, words):
    verdict = judge(name, *edits, exercise=exercise)
    assert not verdict.complete and words in verdict.text


def test_a_square_that_fits_only_a_tall_picture_is_not_enough(book, judge):
    files = find_exercise(book.chapter("06"), "square").files
    assert not judge("06", ("min(width, height)", "width"), files=files, exercise="square").complete


def test_any_solution_that_the_task_allows_will_do(judge):
    assert judge(
        "09", ("info.maxLod = ", "info.minLod, info.maxLod = 8, "), exercise="frosted"
    ).complete
