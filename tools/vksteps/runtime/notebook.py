"""In IPython and Jupyter, show an error with the user's own lines and none of the book's."""

import os
import sys
from types import TracebackType
from typing import Any

from vksteps.paths import ROOT
from vksteps.runtime import mistakes
from vksteps.runtime.tracebacks import chain, first_error, links, relink

shell: Any = (_ipython := sys.modules.get("IPython")) and _ipython.get_ipython()
_OURS = ("vksteps", "vkbase", "vulkan")


def install() -> None:
    mistakes.hidden += (os.path.join(ROOT, "chapters", "vkbase", ""),)  # a project's own shows
    if not shell.custom_exceptions:  # a handler of the user's stays
        shell.set_custom_exc((Exception,), _show)


def _show(
    shell: Any, kind: type, last: BaseException, route: TracebackType, tb_offset: int | None = None
) -> None:
    frames = (link.tb_frame for each in chain(last) for link in links(each))
    if any(frame.f_globals.get("__name__", "").partition(".")[0] in _OURS for frame in frames):
        mistakes.clarify(first := first_error(last), last)
        for each in chain(last):
            relink(each, [link for link in links(each) if mistakes.is_script(link.tb_frame)])
        shell.showtraceback((type(first), first, first.__traceback__), tb_offset=0)
    else:  # as IPython would show it, though it may be a misspelt field
        mistakes.add_advice(last)
        shell.showtraceback((kind, last, route), tb_offset=tb_offset)
