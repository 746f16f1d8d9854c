"""The Jinja templates of site/templates."""

from functools import cached_property, partial
from typing import Any

from jinja2 import BytecodeCache, Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup, escape
from vksteps.paths import ROOT
from vksteps.site.highlight import Highlighter
from vksteps.site.listing import CHANGE, view_patch
from vksteps.site.memo import Memo
from vksteps.site.registry import NAME, Registry
from vksteps.site.repository import repository_address

STATIC = ROOT / "site" / "static"


class Templates:
    def __init__(self, registry: Registry, memo: Memo) -> None:
        self.registry, self.memo = registry, memo
        self.repository = repository_address()
        self.colours = Highlighter(registry)
        self._environment = Environment(
            loader=FileSystemLoader(ROOT / "site" / "templates"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=_Compiled(memo),
        )
        self._environment.filters["linked"] = self.colours.text
        self._environment.filters["laid_out"] = partial(view_patch, self.colours)
        self._environment.filters["verbatim"] = _verbatim_names
        self._environment.globals.update(repository=self.repository, change=CHANGE)

    def render(self, template: str, /, **values: Any) -> Markup:
        return Markup(self._environment.get_template(template).render(values))

    @cached_property
    def blocks(self) -> Any:
        """The macros of blocks.html, as functions."""
        return self._environment.get_template("blocks.html").module


class _Compiled(BytecodeCache):
    def __init__(self, memo: Memo) -> None:
        self.memo = memo

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self.memo.last(f"templates/{bucket.key}") or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.memo.put(f"templates/{bucket.key}", bucket.bytecode_to_string())


def _verbatim_names(text: str) -> Markup:
    """Plain text, in which a browser does not translate the Vulkan names."""
    return Markup(NAME.sub(r'<span translate="no">\g<0></span>', escape(text)))
