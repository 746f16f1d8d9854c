"""`vksteps apply`, on the patches that the pages offer."""

from hypothesis import given
from hypothesis import strategies as st
import pytest
from vksteps.book import BookError, write_files
from vksteps.diff.apply import apply_patch
from vksteps.diff.patches import diff_files, unified

OLD = "".join(f"line {number}\n" for number in range(30))
NEW = OLD.replace("line 10\n", "ten\n") + "the end\n"
BEFORE = {"main.py": OLD, "shaders/old.comp": "goes\n"}
AFTER = {"main.py": NEW, "shaders/new.comp": "comes\n"}
PATCH = unified(diff_files(BEFORE, AFTER))

texts = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "@@ d\n"]), max_size=30).map(
    "".join
)
programs = st.dictionaries(st.sampled_from(["main.py", "shaders/a b.comp"]), texts)


def contents(folder):
    paths = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in paths}


def apply(place, files, patch):
    (place / "mine").mkdir()
    write_files(place / "mine", files)
    write_files(place, {"a.patch": patch})
    apply_patch(place / "a.patch", place / "mine")
    return contents(place / "mine")


@given(before=programs, after=programs)
def test_the_patch_between_any_two_programs_turns_one_into_the_other(
    tmp_path_factory, before, after
):
    if before != after:
        patch = unified(diff_files(before, after))
        assert apply(tmp_path_factory.mktemp("apply"), before, patch) == after


def test_a_readers_own_lines_and_line_ends_stay(tmp_path):
    def own(script):
        return ("# mine\n" + script.replace("line 9\n", "line 9  \n")).replace("\n", "\r\n")

    result = apply(tmp_path, BEFORE | {"main.py": own(OLD)}, PATCH.replace("\n", "\r\n"))
    assert result == AFTER | {"main.py": own(NEW)}


@pytest.mark.parametrize(
    ("files", "patch", "message"),
    [
        (AFTER, PATCH, "main.py has this change already"),
        (BEFORE | {"main.py": OLD.replace("line 10", "mine")}, PATCH, "main.py differs"),
        (BEFORE | {"shaders/new.comp": "mine\n"}, PATCH, "new.comp differs"),
        (BEFORE | {"shaders/old.comp": "goes\nmine\n"}, PATCH, "old.comp differs"),
        ({}, PATCH, "there is no .*main.py"),
        (BEFORE, PATCH[: PATCH.index("+ten")], "cut off"),
        (BEFORE, "<html>Not found</html>", "not one of the book's patches"),
        (BEFORE, PATCH.replace("shaders/new", "../new"), "outside the folder"),
    ],
)
def test_what_does_not_fit_changes_nothing(tmp_path, files, patch, message):
    with pytest.raises(BookError, match=message):
        apply(tmp_path, files, patch)
    assert contents(tmp_path / "mine") == files
