"""Copy what Vulkan answers into Python values, which live for as long as they are used."""

from functools import cache
from typing import Any

from vksteps.binding.library import ffi
from vksteps.binding.wording import suggest


class Answer(dict[str, Any]):
    """A struct that Vulkan filled in, copied into Python. It can be passed back to Vulkan."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        advice = suggest(name, self) or f"; this struct has {', '.join(self)}"
        raise AttributeError(f"no field {name!r}{advice}")

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)  # refuse a misspelt field
        self[name] = value

    def __str__(self) -> str:
        from pprint import pformat

        return pformat(self, width=100, compact=True, sort_dicts=False)


@cache
def _field_names(ctype: Any) -> list[str]:
    return [name for name, _ in ctype.fields]


def to_python(value: Any) -> Any:
    """Copy a result out of C memory: structs become Answers, arrays lists, char arrays text."""
    if not isinstance(value, ffi.CData):
        return value
    ctype = ffi.typeof(value)
    if ctype.kind in ("struct", "union"):
        return Answer({name: to_python(getattr(value, name)) for name in _field_names(ctype)})
    if ctype.kind != "array":
        return value
    if ctype.item.cname == "char":
        return ffi.string(value).decode(errors="replace")
    return [to_python(item) for item in value]
