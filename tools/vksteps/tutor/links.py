"""Point at a place in the book, or in the learner's script."""

from collections.abc import Sequence
from pathlib import Path
import tokenize

from vksteps.book import Chapter

MOST_CALLERS = 4


def page_link(chapter: Chapter, anchor: str) -> str:
    page = Path("site", "build", chapter.slug, "index.html")
    for folder in (chapter.root, Path.cwd()):
        if (folder / page).is_file():
            return f"{(folder / page).as_uri()}#{anchor}"
    return f"{page.as_posix()}#{anchor} (`vksteps site` builds it)"


class Listing:
    """The learner's script, for quoting."""

    def __init__(self, script: Path) -> None:
        self.name = script.name
        with tokenize.open(script) as file:  # as Python reads it
            self.lines = file.readlines()
        self.text = "".join(self.lines)

    def quote(self, numbers: Sequence[int]) -> list[str]:
        """The line, and those that led to it; not the last, which only starts the program."""
        return [
            f"  {'from' if index else 'at'} {self.name}, line {number}: "
            + "".join(self.lines[number - 1 : number]).strip()
            for index, number in enumerate(numbers[:-1][:MOST_CALLERS] or numbers)
        ]
