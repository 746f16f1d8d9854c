"""All that the site shows of a chapter's code. It is the slow part, and prose cannot change it."""

import ast
from dataclasses import dataclass
import json

from markupsafe import Markup
from vksteps.book import Chapter, Files, Program
from vksteps.diff.patches import FilePatch, diff_files, unified
from vksteps.site.highlight import language_of
from vksteps.site.listing import whole_file
from vksteps.site.templates import Templates
from vksteps.steps import Step, derive_steps
from vksteps.steps.mail import mail, mail_name
from vksteps.steps.syntax import Statement, statements_of


@dataclass(frozen=True)
class StepCode:
    number: int
    title: str
    program: Program
    patch: Markup
    listing: Markup  # every file as this step leaves it
    added: list[str]  # its new lines


@dataclass(frozen=True)
class ChapterCode:
    starter: Markup  # its files, if the chapter grows from one
    steps: list[StepCode]
    whole_diff: Markup
    outline: Markup
    files: dict[str, bytes]  # to download, and for the page's scripts


def render_code(templates: Templates, chapter: Chapter) -> ChapterCode:
    steps = derive_steps(chapter)
    files = {_patch_url(step): mail(step).encode() for step in steps}
    files[f"{chapter.slug}/code.js"] = _script_data(templates, chapter, steps).encode()
    patches = diff_files(chapter.start, chapter.files)
    diff_url = f"{chapter.slug}/{chapter.slug}.diff"
    files[diff_url] = unified(patches).encode()
    whole_diff = templates.blocks.patch(
        patches, chapter.title, chapter.slug, step=len(steps), download=diff_url
    )
    from_starter = chapter.base and chapter.base.is_starter
    starter = render_files(templates, chapter.start if from_starter else {}, [])
    rendered = [_render_step(templates, step) for step in steps]
    outline = _outline(templates, chapter, f"{chapter.slug}/step-{len(steps)}.html")
    return ChapterCode(starter, rendered, whole_diff, outline, files)


def render_files(templates: Templates, files: Files, patches: list[FilePatch]) -> Markup:
    """Whole files, with the lines that `patches` add marked."""
    added = {p.path: {line.new for line in p.lines if line.kind == "+"} for p in patches}
    html = Markup()
    for path, text in files.items():
        rows = whole_file(templates.colours, path, text, added.get(path, set()))
        html += templates.blocks.file(path, rows, text.count("\n"))
    return html


def _render_step(templates: Templates, step: Step) -> StepCode:
    patches = diff_files(step.before, step.after)
    patch = templates.blocks.patch(
        patches, step.title, step.chapter.slug, step=step.number, download=_patch_url(step)
    )
    added = [line.text for each in patches for line in each.lines if line.kind == "+"]
    listing = render_files(templates, step.after, patches)
    return StepCode(step.number, step.title, step.program, patch, listing, added)


def _outline(templates: Templates, chapter: Chapter, url: str) -> Markup:
    before = {each.name: each.text for each in statements_of(chapter.base)}
    definitions = {each: _parameters(each) for each in statements_of(chapter) if each.is_definition}
    return templates.blocks.outline(definitions, before, url)


def _parameters(definition: Statement) -> str:
    if isinstance(node := ast.parse(definition.text).body[0], ast.FunctionDef):
        return f"({', '.join(each.arg for each in node.args.args + node.args.kwonlyargs)})"
    return ""


def _patch_url(step: Step) -> str:
    return f"patches/{step.chapter.slug}/{mail_name(step)}"


def _script_data(templates: Templates, chapter: Chapter, steps: list[Step]) -> str:
    """Each distinct coloured line once, and each step's files as lists of those lines' numbers.

    It is a script because a page that was opened from a file may not fetch data.
    """
    lines: dict[str, int] = {}
    versions = [
        {
            path: [
                lines.setdefault(html, len(lines))
                for html in templates.colours.lines(text, language_of(path))
            ]
            for path, text in step.after.items()
        }
        for step in steps
    ]
    data = json.dumps({"lines": list(lines), "steps": versions}, separators=(",", ":"))
    return f"vksteps.data[{json.dumps(chapter.slug + '/code.js')}] = {data};\n"
