"""Deriving steps and patches, on tiny books."""

import ast
from dataclasses import dataclass
from pathlib import Path
import re
import subprocess
import sys
from textwrap import dedent

from hypothesis import given, settings
from hypothesis import strategies as st
import pytest
from vksteps.book import BookError, Chapter, Part, write_files
from vksteps.book.exercises import apply_edit
from vksteps.book.manifest import load_book
from vksteps.diff.patches import diff_files
from vksteps.steps import derive_steps
from vksteps.steps.mail import mail


def make_chapter(old, new, *steps):
    """Scripts or {path: text}, and each step's lines."""

    def make(slug, files, previous):
        chapter = Chapter(
            Path("book"), slug, Part(1, "One"), previous, vkbase="vkbase" in str(files)
        )
        files = {"main.py": files} if isinstance(files, str) else files
        vars(chapter)["files"] = {name: dedent(text).lstrip("\n") for name, text in files.items()}
        return chapter

    chapter = make("02_new", new, None if old is None else make("01_old", old, None))
    blocks = (f"```step Step {n}\n{lines}\n```\n" for n, lines in enumerate(steps, 1))
    vars(chapter)["source"] = "# Title\n\n" + "\n".join(blocks)
    return chapter


def scripts(old, new, *steps):
    return [step.after["main.py"] for step in derive_steps(make_chapter(old, new, *steps))]


def complaint(old, new, *steps):
    with pytest.raises(BookError) as caught:
        derive_steps(make_chapter(old, new, *steps))
    return str(caught.value)


def printed(script):
    lines = []
    exec(script + "\nmain()", {"print": lambda *values: lines.append(values)})
    return lines


MANIFEST = '[[part]]\ntitle = "One"\n[[part.chapter]]\nslug = "01_a"\n'
ONE = "def main():\n    a = 1\n    print(a)\n"
TWO = "def helper():\n    return 2\n\n\ndef main():\n    a = helper()\n    print(a)\n    print(3)\n"


def test_the_narrowest_selector_wins_and_a_replacement_stays_in_one_step():
    first, second, third = scripts(ONE, TWO, "main.py helper", "main.py main", "main.py main: (3)")
    assert [printed(script) for script in (first, second, third)] == [[(1,)], [(2,)], [(2,), (3,)]]


def test_a_function_grows_over_several_steps_with_its_comments_and_paragraphs():
    new = """
        def main():
            '''Count.'''
            a = 1

            # Twice.
            for i in range(2):
                print(a)
                print(i)
            else:
                print("done")
            print("end")
            # Closing remark.


        # The end of the file.
    """.replace("'''", '"""').rstrip(" ")
    first, second, _ = scripts(None, new, "main.py", "main.py main: for", "main.py main: print(i)")
    assert '    a = 1\n\n    print("end")\n    # Closing remark.\n' in first
    assert "Twice" not in first and first.endswith("# The end of the file.\n")
    assert printed(second) == [(1,), (1,), ("done",), ("end",)]


def test_statements_that_are_indented_into_a_new_block_move_with_it():
    new = "def main():\n    for _ in range(2):\n        a = 1\n        print(a)\n    print(3)\n"
    first, _ = scripts(ONE, new, "main.py main: for", "main.py main: print(3)")
    assert printed(first) == [(1,), (1,)]


def test_a_name_is_imported_from_its_first_use_to_its_last():
    old = (
        "from math import ceil\nimport os\n\n\ndef main():\n    print(os.sep)\n    print(ceil(1))\n"
    )
    new = "from math import pi, tau\n\n\ndef main():\n    x = pi\n    y = tau\n"
    steps = ["main.py main: x =\nmain.py main: os.", "main.py main: ceil", "main.py main: y ="]
    assert [script.partition("\n\n")[0] for script in scripts(old, new, *steps)] == [
        "from math import ceil, pi",
        "from math import pi",
        "from math import pi, tau",
    ]


def test_a_function_that_moves_to_a_library_is_never_both_defined_and_imported():
    functions = "def ceil(x):\n    return 0\n\n\ndef floor(x):\n    return 0\n\n\n"
    main = "def main():\n    print(ceil(1.5), floor(1.5))\n"
    new = "from math import ceil, floor\n\n\n" + main
    first, _ = scripts(functions + main, new, "main.py ceil", "main.py -")
    assert first.startswith("from math import ceil\n\n\ndef floor")


def test_a_moved_function_that_only_early_steps_need_is_imported_for_them():
    functions = "def one():\n    return 1\n\n\ndef two():\n    return 2\n"
    old = functions + "\n\ndef main():\n    a = one()\n    print(two())\n"
    new = "from vkbase.both import two\n\n\ndef main():\n    a = 3\n    print(two())\n"
    chapter = make_chapter(old, new, "main.py -", "main.py main")
    vars(chapter)["library"] = {"vkbase/both.py": functions}
    first, _ = derive_steps(chapter)
    assert first.after["main.py"].startswith("from vkbase.both import one, two\n\n\ndef main")
    assert "a = one()" in first.after["main.py"]


def test_old_code_can_go_before_its_successor_comes():
    old = """
        SIZE = 3


        def make(size):
            print("making")
            return [SIZE] * size


        def main():
            device = "gpu"
            unused = [each for each in make(1)]
            data = make(SIZE)
            print(data, "old")
    """.rstrip(" ")
    new = """
        def make(text, times):
            print("making")
            return text * times


        def main():
            device = "gpu"
            data = make(device, 2)
            print(data, "new")
    """.rstrip(" ")
    first, second, third = derive_steps(
        make_chapter(
            {"main.py": old, "shaders/old.comp": "old\n"},
            new,
            "main.py -\nmain.py - make\nmain.py - main: data",
            "main.py make\nmain.py main: data =",
            "main.py main: print(",
        )
    )
    assert first.after == {"main.py": 'def main():\n    device = "gpu"\n'}
    assert printed(second.after["main.py"]) == [("making",)]
    assert printed(third.after["main.py"]) == [("making",), ("gpugpu", "new")]


def test_old_code_that_a_later_step_replaces_stays_until_then():
    old = "def find():\n    return 1\n\n\ndef main():\n    a = find()\n    print(a)\n    print(9)\n"
    new = "def main():\n    a = 2\n    print(a)\n\n\nB = 3\n"
    steps = scripts(old, new, "main.py -", "main.py B", "main.py main: a =\nmain.py find")
    assert [printed(script) for script in steps] == [[(1,)], [(1,)], [(2,)]]


def test_old_code_with_no_successor_can_be_taken_away_by_its_text():
    new = "def main():\n    a = 1\n"
    assert scripts(ONE, new, "main.py - main: print") == [new]


def test_a_body_left_empty_gets_pass():
    first, _ = scripts(
        ONE, "def main():\n    print(5)\n", "main.py -\nmain.py - main: print", "main.py main: 5"
    )
    assert first == "def main():\n    pass\n"


def test_for_now_holds_for_one_step_and_may_span_lines():
    for_now = r"for-now main.py: print(a)\n    print(3) => print(-a)"
    new = TWO + "    b = 4\n"
    first, second = scripts(ONE, new, f"main.py helper\nmain.py main\n{for_now}", "main.py main: b")
    assert (printed(first), second) == ([(-2,)], new)


def test_a_for_now_with_a_label_lasts_until_its_end():
    new = "def main():\n    print(1, 2)\n    a = 1\n    b = 2\n    c = 3\n"
    steps = scripts(
        None,
        new,
        "main.py\nfor-now zeros main.py: (1, => (0,",
        "main.py main: a =\nfor-now zeros main.py: 2) => 0)",
        "main.py main: b =",
        "main.py main: c =\nend zeros",
    )
    assert [printed(script) for script in steps] == [[(0, 2)], [(0, 0)], [(0, 0)], [(1, 2)]]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        (["main.py main"], "chapters/02_new/main.py:1: no step claims the new `def helper():`"),
        (["main.py helper\nmain.py main: a ="], "main.py:8: no step claims the new `print(3)`"),
        (["main.py helpr"], "chapters/02_new/index.md:4: `main.py helpr` matches nothing"),
        (["main.py helpr"], "try `helper`"),
        ([], "no `step` block"),
        ([], "try `main.py helper`"),
        (["main.py main: zebra"], "no statement holds that text"),
        (["main.py main: print(a)"], "the same in the base"),
        (["main.py"], "a bare `main.py`"),
        (["main.py helper\nmain.py main", "main.py main"], "and so does `main.py main` in step 1"),
        (["main.py helper\nmain.py main", "run --fast"], "index.md:8: step 2 changes nothing"),
        (["shaders/a.comp"], "`shaders/a.comp` matches nothing"),
        (["mian.py main"], "is not one of"),
        (["main.py helper\nfor-now main.py: zebra => x", "main.py main"], "occurs 0 times"),
        (["main.py helper\nmain.py main\nfor-now main.py: 3 => 4"], "the last step"),
        (["main.py helper\nfor-now x main.py: 1 => 4", "main.py main"], "no step says `end x`"),
        (["main.py helper", "main.py main\nend x"], "index.md:9: no `for-now x` lasts"),
        (["main.py - main: zebra", "main.py main"], "`main.py - main: zebra` matches nothing"),
    ],
)
def test_an_authors_mistake_is_named_with_its_place(steps, words):
    assert words in complaint(ONE, TWO, *steps)


def test_a_step_that_is_not_python_is_named():
    new = "def main():\n    try:\n        a = 1\n    finally:\n        print(2)\n"
    message = complaint(None, new, "main.py main: a =", "main.py")
    assert "02_new-step-1.py" in message and "`finally`" in message


def test_an_unclaimed_shader_and_a_syntax_error_are_named():
    new = {"main.py": TWO, "shaders/a.comp": "a\n"}
    assert "shaders/02_new/a.comp:1: no step" in complaint(ONE, new, "main.py helper\nmain.py main")
    assert complaint(ONE, "x = 1\ndef (", "main.py x").startswith("chapters/02_new/main.py:2:")


def test_the_suggested_selectors_claim_what_they_are_suggested_for():
    old = "def old():\n    pass\n\n\n" + ONE
    new = ONE + "    usage = a + a + a + a + SOME_LONG_NAME + a\n"
    message = complaint(old, new)
    assert "try `main.py old` or `main.py -`" in message and "+ SOME_LONG_NAME`" in message
    assert scripts(old, new, "\n".join(re.findall("try `(.*?)`", message))) == [new]


def test_files_as_editors_and_compilers_leave_them_give_the_same_steps(tmp_path):
    page = "# Title\n\n```step All\nmain.py\nshaders/a.comp\nshaders/lib/b.glsl\n```\n"
    files = {
        "chapters/01_a/main.py": TWO,
        "chapters/01_a/index.md": page,
        "shaders/01_a/a.comp": ONE,
        "shaders/01_a/lib/b.glsl": ONE,
    }
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    stray = [
        "shaders/01_a/.git/b",
        "shaders/01_a/a.spv",
        "shaders/01_a/a.comp~",
        "chapters/scratch/main.py",
    ]
    saved["chapters/book.toml"] = "\ufeff" + MANIFEST.replace("\n", "\r\n")
    write_files(tmp_path, saved | dict.fromkeys(stray, "stray"))
    (chapter,) = load_book(tmp_path).chapters
    (step,) = derive_steps(chapter)
    assert chapter.title == "Title"
    assert step.after == {"main.py": TWO, "shaders/a.comp": ONE, "shaders/lib/b.glsl": ONE}


def test_a_variable_that_stays_among_removed_code_is_shown_as_unchanged():
    old = f"GOES = 1\nSTAYS = 2\n\n\ndef gone():\n    pass\n\n\n{ONE}"
    (patch,) = diff_files({"main.py": old}, {"main.py": f"STAYS = 2\n\n\n{ONE}"})
    assert patch.added == 0


def test_a_hunk_says_where_it_is():
    filler = "".join(f"    x{n} = {n}\n" for n in range(9))
    old = f"import os\n\n\ndef first():\n{filler}\n\ndef main():\n{filler}"
    new = old.replace("def main", "def second():\n    pass\n\n\ndef main") + "    y = 1\n"
    (patch,) = diff_files({"main.py": old}, {"main.py": new.replace("os\n", "os\nimport re\n")})
    assert [hunk.place for hunk in patch.hunks] == [
        "in the imports",
        "after `first()`",
        "in `main()`, after `x8 = 8`",
    ]


@pytest.mark.parametrize(
    ("block", "words"),
    [("-a\n+c\n", "lines 1, 3"), ("-z\n", "no line `z`"), ("+c\n", "context"), ("a\n", "starts")],
)
def test_an_edit_must_fit_exactly_once(block, words):
    with pytest.raises(BookError, match=words):
        apply_edit({"main.py": "a\nb\na\n"}, "main.py", block, "page.md:1")


@dataclass
class Piece:
    """A random statement, which either script or both may have."""

    shape: str
    sides: str
    paragraph: bool
    block: list

    def write(self, side, indent, names):
        name = next(names)
        block = write_block(self.block, side, indent + "    ", names)
        value = int(self.sides == "changed" and side == "new")
        text = {
            "simple": f"{indent}v{name} = {value}\n",
            "commented": f"{indent}# About {name}.\n{indent}v{name} = {value}\n",
            "long": f"{indent}v{name} = max(\n{indent}    {value},\n{indent}    2,\n{indent})\n",
            "if": f"{indent}if {name} > {value}:\n{block}",
            "else": f"{indent}if {name} > {value}:\n{block}{indent}else:\n{indent}    w = 0\n",
        }[self.shape]
        return "\n" * self.paragraph + text if self.sides in (side, "both", "changed") else ""


def write_block(pieces, side, indent, names):
    text = "".join(piece.write(side, indent, names) for piece in pieces)
    return text.lstrip("\n") or f"{indent}print()\n"


SIDES = st.sampled_from(["both", "both", "changed", "old", "new", "new"])
SIMPLE = st.sampled_from(["simple", "commented", "long"])
BLOCKS = st.recursive(
    st.lists(st.builds(Piece, SIMPLE, SIDES, st.booleans(), st.just([])), min_size=1, max_size=4),
    lambda blocks: st.lists(
        st.builds(Piece, SIMPLE | st.sampled_from(["if", "else"]), SIDES, st.booleans(), blocks),
        max_size=4,
    ),
    max_leaves=4,
)


@st.composite
def chapters(draw):
    functions = {"main": ("both", draw(BLOCKS))}
    functions = draw(st.dictionaries(st.sampled_from("fgh"), st.tuples(SIDES, BLOCKS))) | functions

    def write(side):
        return "\n\n".join(
            f"def {name}():\n" + write_block(block, side, "    ", iter(range(100, 1000)))
            for name, (sides, block) in functions.items()
            if sides in (side, "both", "changed")
        )

    old, new = write("old"), write("new")
    # Each step also adds a constant, so that none is empty.
    steps = [[f"main.py STEP_{n}"] for n in range(4)]
    drops_demo = draw(st.booleans())
    steps[0] += ["main.py -"] * drops_demo
    was, now = ({text[4]: text.strip() for text in s.split("\n\n\n")} for s in (old, new))
    for name in functions:
        before, after = was.get(name[0], ""), now.get(name[0], "")
        if before != after:
            draw(st.sampled_from(steps)).append(f"main.py {name}")
        added = {line.split()[0] for line in after.splitlines() if line.lstrip().startswith("v")}
        for variable in sorted(added):
            if variable not in before and draw(st.booleans()):
                draw(st.sampled_from(steps)).append(f"main.py {name}: {variable} =")
    constants = "".join(f"STEP_{n} = {n}\n" for n in range(4))
    return make_chapter(old, f"{constants}\n\n{new}", *map("\n".join, steps))


def test_any_page_gives_steps_that_parse_are_formatted_and_apply(tmp_path):
    formatted = {}

    @settings(max_examples=120)
    @given(chapters())
    def holds(chapter):
        steps = derive_steps(chapter)
        assert steps[-1].after == chapter.files
        for step in steps:
            script = step.after["main.py"]
            ast.parse(script)
            formatted[f"{len(formatted)}.py"] = script
            for selector in chapter.source.split("```step")[step.number].splitlines():
                name, _, text = selector.removeprefix("main.py ").partition(": ")
                if text:  # it is not in that function before its step, and is from then on
                    assert text not in body(step.before["main.py"], name)
                    assert all(
                        text in body(s.after["main.py"], name) for s in steps[step.number - 1 :]
                    )

    def body(script, name):
        return script.partition(f"def {name}(")[2].partition("\ndef ")[0]

    holds()
    write_files(tmp_path, formatted)
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--diff"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[:3000]


TEXTS = st.lists(st.sampled_from(["\n", "def f():\n", "    x = (\n", "    )\n", "-- \n", "é"]))


@given(TEXTS.map("".join), TEXTS.map("".join))
def test_a_patch_holds_both_texts_with_their_line_numbers(old, new):
    for patch in diff_files({"main.py": old}, {"main.py": new}):
        for text, side in [(old, "old"), (new, "new")]:
            numbered = [(getattr(x, side), x.text) for x in patch.lines if getattr(x, side)]
            assert numbered == list(enumerate(text.splitlines(), 1))
        changes = [line for line in patch.lines if line.kind != " "]
        assert [x for hunk in patch.hunks for x in hunk.lines if x.kind != " "] == changes


def test_git_applies_patches_to_files_that_end_without_a_newline(tmp_path):
    old = {"main.py": ONE, "shaders/a.comp": "a\nb", "shaders/gone.comp": "c"}
    new = {"main.py": ONE, "shaders/a.comp": "a\nb\n", "shaders/new.comp": "é"}
    (step,) = derive_steps(make_chapter(old, new, "\n".join({*old, *new} - {"main.py"})))
    write_files(tmp_path, old)
    subprocess.run(["git", "apply"], input=mail(step).encode(), cwd=tmp_path, check=True)
    shaders = {f"shaders/{p.name}": p.read_text("utf-8") for p in tmp_path.glob("shaders/*")}
    assert {"main.py": ONE, **shaders} == new


def test_a_step_is_the_same_in_every_process(vksteps):
    """Or a page's download might not follow on the step that `vksteps diff` gives."""
    runs = [vksteps("diff", "01", "--step", 1, env={"PYTHONHASHSEED": seed}) for seed in "1234"]
    assert len({run.stdout for run in runs}) == 1 and runs[0].returncode == 0
