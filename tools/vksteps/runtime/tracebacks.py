"""Find the error that a failing teardown has hidden, and edit tracebacks."""

from types import TracebackType


def first_error(error: BaseException) -> BaseException:
    """Return the error that the script was ending with when its clean-up raised this one.

    Python links an error to the one before it in the same way whether the earlier one was passing
    through a `with` or `finally`, or was handled by an `except`. Only the place tells them apart.
    """
    first, route = error, links(error)
    reworded = [each.__cause__ for each in chain(error)]
    for earlier in chain(error)[1:]:
        if earlier not in reworded and _was_ending(earlier, route):
            first, route = earlier, _join(route, links(earlier))
    relink(first, route)
    return first


def _was_ending(error: BaseException, route: list[TracebackType]) -> bool:
    """Whether the route of a later error goes through the clean-up after this one."""
    is_clean_exit = isinstance(error, SystemExit) and not error.code
    if is_clean_exit or isinstance(error, GeneratorExit) or not (top := error.__traceback__):
        return False
    return any(each.tb_frame is top.tb_frame and _cleans_up(each, top.tb_lineno) for each in route)


def _cleans_up(place: TracebackType, failed_line: int) -> bool:
    import ast
    import linecache
    import opcode

    code = place.tb_frame.f_code
    if _is_exit(place):  # one callback fails after another
        return True
    if opcode.opname[code.co_code[place.tb_lasti]] == "WITH_EXCEPT_START":
        return place.tb_lineno <= failed_line
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:  # the file has been edited since it started
        return False
    return any(
        node.lineno <= failed_line < last.lineno <= place.tb_lineno <= (last.end_lineno or 0)
        for node in ast.walk(tree)
        if isinstance(node, ast.Try)
        for last in node.finalbody
    )


def _join(later: list[TracebackType], earlier: list[TracebackType]) -> list[TracebackType]:
    """The earlier error never reached the outer frames, so take those from the later one."""
    frames = [link.tb_frame for link in earlier]
    depth = next(depth for depth, link in enumerate(later) if link.tb_frame in frames)
    return later[:depth] + earlier[frames.index(later[depth].tb_frame) :]


def chain(error: BaseException) -> list[BaseException]:
    """Return an error, then the one during which it was raised, and so on."""
    errors = [error]
    for each in errors:  # which grows
        # After a block that ended well, ExitStack does not link its callbacks' errors.
        handed = [link.tb_frame.f_locals.get("exc") for link in links(each) if is_callback(link)]
        handed.reverse()
        # And `close()` cuts the link to the error that was passing when it was called.
        handed += [
            link.tb_frame.f_locals.get("frame_exc") for link in links(each) if _is_exit(link)
        ]
        for earlier in [each.__context__, *handed]:
            if earlier is not None and earlier not in errors:
                errors.append(earlier)
    return errors


def _is_exit(link: TracebackType) -> bool:
    return link.tb_frame.f_code.co_qualname == "ExitStack.__exit__"


def is_callback(link: TracebackType) -> bool:
    return link.tb_frame.f_code.co_qualname.startswith("_BaseExitStack._create_cb_wrapper")


def links(error: BaseException) -> list[TracebackType]:
    found, link = [], error.__traceback__
    while link:
        found.append(link)
        link = link.tb_next
    return found


def relink(error: BaseException, route: list[TracebackType]) -> None:
    error.__traceback__ = None
    for link in reversed(route):
        place = link.tb_frame, link.tb_lasti, link.tb_lineno
        error.__traceback__ = TracebackType(error.__traceback__, *place)
