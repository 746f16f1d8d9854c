"""Lay two scripts over each other, statement by statement."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cache, cached_property
import re

from vksteps.steps.syntax import Statement

ALIKE = 0.6  # from this similarity on, a new statement replaces an old one


@dataclass(eq=False)
class Pair:
    """A statement in the previous chapter, in this one, or in both.

    A step shows `old` before step `leaves`, `new` from step `arrives`, and nothing in between.
    """

    old: Statement | None
    new: Statement | None
    children: list[Pair] = field(default_factory=list)
    leaves: int = 0
    arrives: int = 0

    @property
    def sides(self) -> list[Statement]:
        return [side for side in (self.new, self.old) if side]

    @property
    def latest(self) -> Statement:
        return self.sides[0]

    @cached_property
    def code_changed(self) -> bool:
        return not (self.old and self.new and self.old.code == self.new.code)

    @cached_property
    def changed(self) -> bool:
        return self.code_changed or self.sides[0].comments != self.sides[1].comments

    @cached_property
    def holds_change(self) -> bool:
        return self.changed or any(child.holds_change for child in self.children)

    def at(self, step: int) -> Statement | None:
        if self.new and step >= self.arrives:
            return self.new
        return self.old if step < self.leaves else None

    def walk(self) -> Iterator[Pair]:
        yield self
        for child in self.children:
            yield from child.walk()


def merge(old: list[Statement], new: list[Statement]) -> list[Pair]:
    """Pair top-level statements by name, so that unrelated functions never match."""
    return _pair_by("name", old, new, otherwise=_apart)


def _merge_block(old: list[Statement], new: list[Statement]) -> list[Pair]:
    pairs = _pair_by("code", old, new, otherwise=_match_alike)
    return sorted(pairs, key=lambda pair: pair.latest.is_clause)


def _pair_by(
    key: str,
    old: list[Statement],
    new: list[Statement],
    otherwise: Callable[[list[Statement], list[Statement]], list[Pair]],
) -> list[Pair]:
    """Pair the statements that agree in `key`, and leave each run between them to `otherwise`."""
    keys = [[getattr(statement, key) for statement in side] for side in (old, new)]
    pairs = []
    for tag, i, i2, j, j2 in SequenceMatcher(None, keys[0], keys[1], False).get_opcodes():
        if tag == "equal":
            for a, b in zip(old[i:i2], new[j:j2], strict=True):
                pairs += _join(a, b)
        else:
            pairs += otherwise(old[i:i2], new[j:j2])
    return pairs


def _join(old: Statement, new: Statement) -> list[Pair]:
    if (old.children or new.children) and old.keyword != new.keyword:
        return _apart([old], [new])
    return [Pair(old, new, _merge_block(old.children, new.children))]


def _apart(old: list[Statement], new: list[Statement]) -> list[Pair]:
    gone = [Pair(statement, None, _apart(statement.children, [])) for statement in old]
    return gone + [Pair(None, statement, _apart([], statement.children)) for statement in new]


def _match_alike(old: list[Statement], new: list[Statement]) -> list[Pair]:
    """Pair the two most alike statements, then do the same before and after them."""

    @cache
    def score(i: int, j: int) -> float:
        return _similarity(old[i], new[j])

    def match(olds: range, news: range) -> list[Pair]:
        i, j = max(((i, j) for i in olds for j in news), key=lambda ij: score(*ij), default=(-1, 0))
        if i < 0 or score(i, j) < ALIKE:
            return _apart([old[i] for i in olds], [new[j] for j in news])
        return [
            *match(range(olds.start, i), range(news.start, j)),
            *_join(old[i], new[j]),
            *match(range(i + 1, olds.stop), range(j + 1, news.stop)),
        ]

    return match(range(len(old)), range(len(new)))


def _similarity(old: Statement, new: Statement) -> float:
    """From 0 up: how surely the new statement is a version of the old one."""
    if bool(old.children) != bool(new.children) or old.indent != new.indent:
        return 0
    same_start = old.keyword == new.keyword
    if old.children and not same_start:
        return 0
    one_of_a_kind = same_start and old.keyword in ("return", '"', "")
    if one_of_a_kind or (old.binds and old.binds == new.binds):
        return 1 + _overlap(_words(old), _words(new))
    if old.is_definition or (_callee(old) != _callee(new) and not old.children):
        return 0
    bodies = _overlap(*({child.code for child in side.children} for side in (old, new)))
    return max(_overlap(_words(old), _words(new)), bodies)


def _callee(statement: Statement) -> str:
    match = re.search(r"([\w.]+)\(", statement.code)
    return match[1] if match else ""


def _words(statement: Statement) -> set[str]:
    return set(re.findall(r"\w+", statement.code))


def _overlap(a: set[str], b: set[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b) or 1)
