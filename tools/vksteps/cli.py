"""The `vksteps` command. Each subcommand imports what it needs, so that all start quickly."""

import argparse
from collections.abc import Callable, Sequence
import os
from pathlib import Path
import sys

from vksteps.book import EXAMPLES, Book, BookError, Chapter, Files
from vksteps.book.manifest import load_book
from vksteps.setup import places
from vksteps.setup.progress import SetupError, write_utf8

Command = Callable[[Book, argparse.Namespace], int]


def run(book: Book, args: argparse.Namespace) -> int:
    from vksteps.runs import launch
    from vksteps.runs.simulated import DESCRIPTIONS

    if args.simulated and args.simulated not in DESCRIPTIONS:
        choices = "".join(f"\n  {name}: {text}" for name, text in DESCRIPTIONS.items())
        raise BookError(f"There is no simulated device {args.simulated}. There are:{choices}")
    if args.debug:
        if args.simulated and args.simulated.startswith("minimum"):
            raise BookError("--debug needs features that the minimum device lacks. Try discrete.")
        os.environ["VKSTEPS_DEBUG"] = "1"  # for the script to inherit
    if args.chapter is None:
        if args.step is not None:
            raise BookError("--step needs a chapter, as in `vksteps run 03 --step 2`.")
        return launch.run_every_chapter(book, args.rest, args.simulated)
    path = Path(args.chapter)
    is_chapter = args.chapter == path.name and any(c.is_called(path.name) for c in book.chapters)
    is_project = (path / "pyproject.toml").is_file()  # which may have any name
    if args.step is None and path.exists() and (is_project or not is_chapter):
        from vksteps.tutor.folders import find_script

        return launch.run_own(book, find_script(path), args.rest, args.simulated)
    chapter = book.chapter(args.chapter)
    if args.step is None:
        return launch.run_chapter(chapter, args.rest, args.simulated)
    from vksteps.steps import find_step

    return launch.run_step(find_step(chapter, args.step), args.rest, args.simulated)


def list_(book: Book, args: argparse.Namespace) -> int:
    if args.chapter is None:
        for chapter in book.chapters:
            title = chapter.title if chapter.page.exists() else ""
            base = f"from {chapter.base.slug}" if chapter.base else ""
            print(f"{chapter.slug:<22} {title:<36} {base}".rstrip())
        return 0
    from vksteps.book.exercises import load_exercises
    from vksteps.diff.patches import diff_files
    from vksteps.steps import derive_steps

    chapter = book.chapter(args.chapter)
    print(f"{chapter.slug}: {chapter.title}")
    for step in derive_steps(chapter):
        patches = diff_files(step.before, step.after)
        added, removed = sum(p.added for p in patches), sum(p.removed for p in patches)
        print(f"  step {step.number:<2} {f'+{added}':>5} {f'-{removed}':>5}  {step.title}")
    for exercise in load_exercises(chapter):
        print(f"  exercise {exercise.name}: {exercise.title}")
    return 0


def diff(book: Book, args: argparse.Namespace) -> int:
    from vksteps.diff.patches import diff_files, unified

    if args.new is None:
        before, after = _change(book.chapter(args.old), args.step)
    else:
        before, after = book.chapter(args.old).files, _change(book.chapter(args.new), args.step)[1]
    colours = {"+": 32, "-": 31, "@": 36, "d": 1}
    is_old_console = places.WINDOWS and "WT_SESSION" not in os.environ  # which shows the codes
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or is_old_console:
        colours = {}
    for line in unified(diff_files(before, after)).splitlines():
        print(f"\033[{colours[line[0]]}m{line}\033[0m" if line[0] in colours else line)
    return 0


def _change(chapter: Chapter, number: int | None) -> tuple[Files, Files]:
    from vksteps.steps import find_step

    if number is None:
        return chapter.start, chapter.files
    step = find_step(chapter, number)
    return step.before, step.after


def site(book: Book, args: argparse.Namespace) -> int:
    from vksteps.site import build_site, default_output

    out = args.out or default_output()
    only = [book.chapter(name) for name in args.chapters]
    if args.serve:
        from vksteps.site.server import serve

        serve(book.root, out, args.port, only=[chapter.slug for chapter in only])
    else:
        print(f"Open {build_site(book, out, only=only).resolve().as_uri()}")
    return 0


def doctor(book: Book, args: argparse.Namespace) -> int:
    from vksteps import doctor

    return doctor.main()


def setup(book: Book, args: argparse.Namespace) -> int:
    from vksteps.setup.use import choose

    choose()
    return 0


def carry(book: Book, args: argparse.Namespace) -> int:
    from vksteps.steps.carry import carry

    return carry(book, book.chapter(args.chapter))


def start(book: Book, args: argparse.Namespace) -> int:
    from vksteps.tutor.folders import start

    print(start(book.chapter(args.chapter), args.folder, args.exercise))
    return 0


def new(book: Book, args: argparse.Namespace) -> int:
    from vksteps.tutor.own_project import new

    print(new(book, args.folder.expanduser(), args.kind))
    return 0


def ship(book: Book, args: argparse.Namespace) -> int:
    from vksteps.tutor.own_project import ship

    print(ship(book, args.folder.expanduser(), args.out.expanduser()))
    return 0


def apply(book: Book, args: argparse.Namespace) -> int:
    from vksteps.diff.apply import apply_patch

    print(apply_patch(args.patch.expanduser(), args.folder))  # PowerShell leaves a ~ as it is
    return 0


def check(book: Book, args: argparse.Namespace) -> int:
    from vksteps.tutor import open_projects
    from vksteps.tutor.check import check

    projects = {path.stem: path for path in (book.root / EXAMPLES).glob("projects/*.py")}
    if (project := projects.get(args.chapter.lower())) and not args.exercise:
        verdict = open_projects.check(book, project, args.folder, args.device, args.patience)
    else:
        chapter = book.chapter(args.chapter)
        verdict = check(chapter, args.folder, args.exercise, args.device, args.patience)
    print(verdict.text)
    return 0 if verdict.complete else 1


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError("give a number of seconds above 0, up to 3600")
    return float(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vksteps",
        description="A step-by-step Vulkan tutorial in Python.",
        epilog="NN is a chapter: 3, 03 or 03_compute_buffer.",
    )
    parser.add_argument("--book", type=Path, metavar="DIR", help="use another copy of the book")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add(command: Command, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(command.__name__.rstrip("_"), help=summary, description=summary)
        added.set_defaults(command=command)
        return added

    sub = add(run, "run a chapter, one of its steps, every chapter, or your own script")
    sub.usage = "vksteps run [NN [--step K] | DIR | SCRIPT] [--as DEVICE] [--debug] [-- ARGS]"
    sub.add_argument("chapter", nargs="?", metavar="NN")
    sub.add_argument("--step", type=int, metavar="K", help="the script as it is after step K")
    sub.add_argument(
        "--as",
        dest="simulated",
        metavar="DEVICE",
        help="a simulated device: discrete (a graphics card), minimum, mac or wayland",
    )
    sub.add_argument(
        "--debug",
        action="store_true",
        help="show shaders' prints, and check their accesses on the GPU, by line",
    )

    sub = add(list_, "list the chapters, or one chapter's steps and exercises")
    sub.add_argument("chapter", nargs="?", metavar="NN")

    sub = add(diff, "show what chapter A changes, or the difference from A to B")
    sub.add_argument("old", metavar="A")
    sub.add_argument("new", nargs="?", metavar="B")
    sub.add_argument("--step", type=int, metavar="K", help="step K alone; with B, up to its step K")

    sub = add(site, "build the site")
    sub.add_argument("chapters", nargs="*", metavar="NN", help="only these chapters")
    sub.add_argument("--out", type=Path, metavar="DIR", help="default: site/build")
    sub.add_argument("--serve", action="store_true", help="serve it, and rebuild on each save")
    sub.add_argument("--port", type=int, default=8000)

    add(setup, "install a Vulkan driver, the validation layer and glslc, for these commands")
    add(doctor, "check this machine's Vulkan set-up, and say how to fix it")

    for command, summary in [
        (start, "make a folder with the code that a chapter starts from"),
        (check, "run your script, and say how far through a chapter or an open project it is"),
    ]:
        sub = add(command, summary)
        sub.add_argument("chapter", metavar="NN")
        sub.add_argument("folder", type=Path, metavar="DIR")
        sub.add_argument("--exercise", metavar="NAME", help="one of the chapter's exercises")
    sub.add_argument("--device", metavar="TEXT", help="a device's index, or part of its name")
    sub.add_argument(
        "--patience",
        type=seconds,
        default=20,
        metavar="SECONDS",
        help="how long your script may go without a Vulkan call (default: %(default)s)",
    )

    sub = add(new, "make a project of your own, which computes or draws in a window")
    sub.add_argument("folder", type=Path, metavar="DIR")
    sub.add_argument("--window", dest="kind", action="store_const", const="window", help="draw")
    sub.set_defaults(kind="compute")

    sub = add(ship, "copy your project for a machine that has Python and a driver, and no more")
    sub.add_argument("folder", type=Path, metavar="DIR")
    sub.add_argument("out", type=Path, metavar="OUT")

    sub = add(apply, "apply a patch that you downloaded from a page to your folder")
    sub.add_argument("patch", type=Path, metavar="PATCH")
    sub.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="DIR")

    sub = add(carry, "merge your uncommitted edit of a chapter into the later ones")
    sub.add_argument("chapter", metavar="NN")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    write_utf8()
    split = words.index("--") if "--" in words else len(words)
    parser = make_parser()
    args, unknown = parser.parse_known_args(words[:split], argparse.Namespace(command=None))
    args.rest = unknown + words[split + 1 :]
    if args.rest and args.command is not run:
        parser.error(f"unrecognized arguments: {' '.join(args.rest)}")
    if args.command is None:
        parser.print_help()
        return 0
    try:
        command: Command = args.command
        if command is not setup and not places.IN_USE and places.CHOSEN.exists():
            from vksteps.setup.use import hand_over

            return hand_over(words)
        return command(load_book(args.book and args.book.resolve()), args)
    except BrokenPipeError:  # as from `vksteps diff 03 | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (BookError, SetupError, OSError) as error:
        print(error, file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1
