"""Keep mapped memory for as long as Python can reach it.

An array over a mapping holds a bare address, which nobody can take back. So a call that would pull
the memory from under it (unmap, free, or destroy the device or the instance) is postponed until the
last such array has gone. To the script, the call has happened. Using an array costs nothing extra.
"""

from collections import Counter, deque
from collections.abc import Callable
import sys
from threading import RLock
from typing import Any
from weakref import finalize

from vksteps.binding.deferred import outward

Owner = Any  # an instance, a device, or the pair of a device and its memory

postponed: dict[Owner, list[Callable[[], None]]] = {}  # in the script's order
_buffers: Counter[Owner] = Counter()  # how many live ones depend on each
_mapped: dict[Owner, tuple[Any, list[Owner]]] = {}  # such a memory's address, and its owners
_gone: deque[list[Owner]] = deque()  # for each buffer that has gone and is still counted
_lock = RLock()


def hold(buffer: Any, start: Any, owners: list[Owner]) -> None:
    """The owners are the memory, then its device, then that one's instance."""
    with _lock:
        _buffers.update(owners)
        _mapped[owners[0]] = start, owners
    finalize(buffer, _on_gone, owners).atexit = False  # every view keeps the buffer alive


def is_held(owner: Owner) -> bool:
    with _lock:
        _catch_up()
        return owner in _buffers


def when_free(owner: Owner, call: Callable[[], None]) -> None:
    with _lock:
        if is_held(owner):
            postponed.setdefault(owner, []).append(call)
            return
    call()


def reopen(memory: Owner) -> Any:
    """Cancel a postponed unmap and return the memory's address, or else None."""
    with _lock:
        calls = postponed.pop(memory, None) if is_held(memory) else None
        return _mapped[memory][0] if calls else None


def finish() -> None:
    """As Python exits, when arrays no longer matter. Only then can validation report leaks."""
    with _lock:
        _catch_up()
        for memory, (_, owners) in _mapped.items():
            _gone.extend([owners] * _buffers[memory])
        _catch_up()


def _on_gone(owners: list[Owner]) -> None:
    _gone.append(owners)
    if not postponed:  # then the count can wait
        return
    # The garbage collector may get here from a callback, in which Vulkan must not be called.
    names = (frame.f_code.co_name for frame in outward(sys._getframe()))
    if not any(name.startswith(("vk", "_catch_up")) for name in names):
        with _lock:
            _catch_up()


def _catch_up() -> None:
    while _gone:
        for owner in _gone.popleft():
            _buffers[owner] -= 1
            if not _buffers[owner]:
                del _buffers[owner]
                _mapped.pop(owner, None)
                for call in postponed.pop(owner, ()):
                    call()
