"""Convert all the arguments of a call, or all the fields of a struct, and supply their counts."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from vksteps.binding.library import ffi, generated
from vksteps.binding.marshal import CONVERTERS, UNFIT, Advice, array_of, is_handle, spec_name

_CData, _NULL, _typeof, _addressof = ffi.CData, ffi.NULL, ffi.typeof, ffi.addressof


class Member:
    """A field or a parameter: its C type, and its row of the generated tables."""

    def __init__(
        self, ctype: Any, name: str, role: str = "number", length: str = "", optional: bool = False
    ) -> None:
        self.ctype, self.name, self.role = ctype, name, role
        self.length, self.optional = length, optional
        self.item: Any = ctype.item if ctype.kind == "pointer" else None
        self.struct = self.item if self.item and self.item.kind == "struct" else None
        self.quick: Any = ()  # the class of a value whose array of one cffi can make, and faster
        self.in_bytes = role in ("data", "filled data", "output data")
        self.is_output = role in ("output", "output data", "count")
        self.convert: Any = CONVERTERS.get(role)
        self.nothing = {"inline": (), "object": 0}.get(role, _NULL)  # what None stands for

    def measure(self, value: Any) -> int | None:
        """How long an array is, if that can be known. A lone struct, handle or name is one."""
        if type(value) is (bytes if self.in_bytes else list):
            return len(value)
        if isinstance(value, _CData):
            ctype = _typeof(value)
            if ctype.kind == "pointer" and ctype is not self.item:
                return None if value else 0
            if self.in_bytes:
                return ffi.sizeof(value)
            return len(value) if ctype.kind == "array" else 1
        if self.in_bytes:
            return memoryview(value).nbytes
        if hasattr(value, "__len__"):
            return 1 if isinstance(value, (str, dict)) else len(value)
        return None if hasattr(value, "__next__") else int(bool(value))  # 0 is a null pointer


class Signature:
    """The members of a function or a struct, sorted once by the work that each needs."""

    def __init__(self, name: str) -> None:
        self.name, self.is_struct = name, name in generated.FIELDS
        if self.is_struct:
            rows = {row[0]: row for row in generated.FIELDS[name]}
            fields = _typeof(name).fields
            self.members = [Member(field.type, *rows.get(key, [key])) for key, field in fields]
        else:
            pairs = zip(_typeof(f"PFN_{name}").args, generated.PARAMETERS[name], strict=True)
            self.members = [Member(ctype, *row) for ctype, row in pairs]
        self.names = [each.name for each in self.members]
        self.integers: list[int] = []
        self.handles: list[int] = []
        self.singles: list[tuple[int, Member]] = []
        self.arrays: list[tuple[int, Member, int | None]] = []  # with the place of its count
        for at, member in enumerate(self.members):
            if member.role == "handle":
                if at or member.optional or self.is_struct:  # `lifetimes` refuses a null first one
                    self.handles.append(at)
            elif member.length:
                count = self.names.index(member.length) if member.length in self.names else None
                self.arrays.append((at, member, count))
                if member.role == "pointer" and not self.is_struct:  # it lasts only for a call
                    is_number = member.item.kind in ("primitive", "enum")
                    is_nested = member.item.kind == "pointer" and not is_handle(member.item)
                    member.quick = int if is_number else () if is_nested else _CData
            elif member.role != "number":
                self.singles.append((at, member))
            elif member.ctype.cname not in ("float", "double"):
                self.integers.append(at)
        self.counts = {count for *_, count in self.arrays if count is not None}
        self.zero_counts = [at for at in self.counts if self.is_struct or self.members[at].optional]

    def convert(self, given: Sequence[Any], keep: list[Any]) -> list[Any]:
        """Return the values for cffi, and add what they point to to `keep`."""
        values, count = [*given], None
        try:
            for at in self.integers:  # cffi refuses a float, but would cut a np.float32 short
                if type(n := given[at]) is not int and getattr(n, "shape", None) == () and n % 1:
                    raise TypeError
            for at in self.handles:
                if not given[at]:
                    values[at] = _NULL
            for at, member in self.singles:
                if (value := given[at]) is None:
                    values[at] = member.nothing
                elif isinstance(value, _CData) and _typeof(value) is member.struct:
                    keep.append(value)
                    values[at] = _addressof(value)
                else:
                    values[at] = member.convert(value, member.ctype, keep)
            if not self.arrays:
                return values
            for at, member, count in self.arrays:
                if (value := given[at]) is None:
                    values[at] = _NULL
                    if self.is_struct or member.optional or member.is_output:
                        continue
                    size: int | None = 0
                elif type(value) is list and len(value) == 1 and isinstance(value[0], member.quick):
                    if count is not None and values[count] in (1, None):
                        values[count] = 1
                        continue
                    size = 1
                else:
                    size = member.measure(value)
                    if size is None and count is not None and values[count] is None:
                        raise _no_length(member, value)
                    values[at] = member.convert(value, member.ctype, keep)
                    size = member.measure(values[at]) if size is None else size  # a generator's
                if size is None or (size == 0 and self.is_struct):  # null, whatever the count
                    continue
                needed = self.needed(member, values) if count is None else values[count]
                if needed is None and count is not None:
                    values[count] = None if value is None else size
                elif size < needed:  # Vulkan would read or write past the end
                    raise _too_short(member, size, needed)
        except UNFIT as error:
            if count is not None and given[count] is not None:
                self.check(count, given, values)  # an array may have slipped into its place
            raise self.mismatch(at, given[at], error) from None
        for at in self.zero_counts:
            if values[at] is None:
                values[at] = 0
        return values

    def needed(self, array: Member, values: Sequence[Any]) -> int:
        """How long Vulkan takes an array to be. The registry gives it as a formula."""
        try:
            return eval(_compiled(array.length), {}, dict(zip(self.names, values, strict=True)))
        except RuntimeError:  # cffi's word for a null pointer
            raise Advice(f"the length of {array.name} is {array.length}, so give that") from None

    def check(self, at: int, given: Sequence[Any], values: Sequence[Any]) -> None:
        """cffi does not say which value it refused, so try one alone."""
        member, value = self.members[at], values[at]
        try:
            if member.item and type(value) is list and member.length:
                ffi.new(array_of(member.item), value)
            else:
                ffi.new(
                    array_of(member.ctype), [value or _NULL if member.role == "handle" else value]
                )
        except UNFIT as error:
            raise self.mismatch(at, given[at], error) from None

    def mismatch(self, at: int, value: Any, error: Exception) -> Exception:
        """Return the error for a value that does not fit."""
        name, ctype = self.names[at], self.members[at].ctype
        place = f"{self.name}.{name}" if self.is_struct else f"{self.name}: {name}"
        if value is None and at in self.counts:
            array = next(member for _, member, count in self.arrays if count == at)
            return TypeError(f"{self.name}: give {name} or {array.name}")
        if value is ...:
            return TypeError(f"{place} is missing")
        is_single = self.members[at].role in ("number", "handle", "object")
        is_inside = isinstance(value, (list, tuple, dict)) and not is_single
        if type(error) is not TypeError or is_inside:
            return (TypeError if isinstance(error, Advice) else type(error))(f"{place}: {error}")
        found = spec_name(_typeof(value)) if isinstance(value, _CData) else type(value).__name__
        hint = ". Is a [0] missing?" if is_handle(ctype) and type(value) is list else ""
        return TypeError(f"{place} takes {spec_name(ctype)}, not {found}{hint}")


def _no_length(array: Member, value: Any) -> Exception:
    if isinstance(value, _CData):
        return Advice(f"a C pointer has no length, so give {array.length} too")
    return Advice("Vulkan needs this array's length: put the generator in list(…)")


def _too_short(array: Member, size: int, needed: int) -> Exception:
    if array.in_bytes:
        return ValueError(f"the size is {needed} bytes, but the data holds {size}")
    return ValueError(f"the count is {needed}, but the list holds {size}")


@cache
def _compiled(length: str) -> Any:
    return compile(length, "<length>", "eval")


signature = cache(Signature)
