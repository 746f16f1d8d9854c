"""Lay two scripts over each other, statement by statement."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from operator import attrgetter

from vksteps.diff.words import likeness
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

    @property
    def is_unclaimed(self) -> bool:
        return self.changed and not (self.arrives if self.new else self.leaves)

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
    return _pair_by(attrgetter("name", "keyword"), old, new, otherwise=_apart)


def _join(old: Statement, new: Statement) -> Pair:
    inside = _pair_by(attrgetter("code"), old.children, new.children, otherwise=_match_alike)
    return Pair(old, new, sorted(inside, key=lambda pair: pair.latest.is_clause))


def _pair_by(
    key: Callable[[Statement], Hashable],
    old: list[Statement],
    new: list[Statement],
    otherwise: Callable[[list[Statement], list[Statement]], list[Pair]],
) -> list[Pair]:
    """Pair the statements that agree in `key`, and leave each run between them to `otherwise`."""
    matcher = SequenceMatcher(None, list(map(key, old)), list(map(key, new)), autojunk=False)
    pairs: list[Pair] = []
    for tag, i, i2, j, j2 in matcher.get_opcodes():
        before, after = old[i:i2], new[j:j2]
        pairs += map(_join, before, after) if tag == "equal" else otherwise(before, after)
    return pairs


def _apart(old: list[Statement], new: list[Statement]) -> list[Pair]:
    gone = [Pair(statement, None, _apart(statement.children, [])) for statement in old]
    return gone + [Pair(None, statement, _apart([], statement.children)) for statement in new]


def _match_alike(old: list[Statement], new: list[Statement]) -> list[Pair]:
    """Pair the two most alike statements, then do the same before and after them."""
    scores = {(i, j): _similarity(a, b) for i, a in enumerate(old) for j, b in enumerate(new)}
    if max(scores.values(), default=0) < ALIKE:
        return _apart(old, new)
    i, j = max(scores, key=scores.__getitem__)
    before, after = _match_alike(old[:i], new[:j]), _match_alike(old[i + 1 :], new[j + 1 :])
    return [*before, _join(old[i], new[j]), *after]


def _similarity(old: Statement, new: Statement) -> float:
    """From 0 up: how surely the new statement is a version of the old one."""
    if (old.children or new.children) and old.keyword != new.keyword:
        return 0
    binds_the_same = old.binds and old.binds == new.binds
    return likeness(old.code, new.code) + (1 if binds_the_same else 0)
