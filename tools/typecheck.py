"""Run mypy once over all the source, or over the paths given: python tools/typecheck.py [PATH...]

Plain `mypy` refuses, since every chapter's script is a module called `main`.
"""

from pathlib import Path
import sys

from mypy import build
from mypy.errors import CompileError
from mypy.main import process_options
from vksteps.binding import generator


def main() -> int:
    generator.update()
    sources, options = process_options(sys.argv[1:])
    for source in sources:
        path = Path(source.path or "").resolve().with_suffix("")
        if "chapters" in path.parts[-4:-1] and "vkbase" not in path.parts[-2:]:
            source.module = "_".join(path.parts[-3:])
    try:
        messages = build.build(sources, options).errors
    except CompileError as error:
        messages = error.messages
    errors = sum(": error: " in message for message in messages)
    print(*messages, f"mypy: {errors} errors in {len(sources)} files", sep="\n")
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
