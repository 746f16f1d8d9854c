"""What a single chapter needs, and set-up cannot bring to every system."""

from importlib.util import find_spec

from vksteps.book import Chapter
from vksteps.runtime.shaders import lacks_slang


def find_lack(chapter: Chapter) -> str:
    """Say why the chapter cannot run on this machine, or nothing if it can."""
    for name in chapter.packages:
        if not find_spec(name):
            return f"It needs the package {name}. `pip install {name}` builds it, with a compiler."
    return lacks_slang(chapter.files)
