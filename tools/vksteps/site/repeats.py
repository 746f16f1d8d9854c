"""Fold what a sequence does several times over."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

LONGEST = 24  # items in one turn of a loop


@dataclass(frozen=True)
class Group:
    """Two groups that differ only in how often things repeat within them are equal."""

    items: tuple[object, ...]


@dataclass(frozen=True)
class Repeat(Group):
    fewest: int = field(compare=False)
    most: int = field(compare=False)


def fold(items: Sequence[object]) -> tuple[object, ...]:
    """Short loops first, so that a longer one holds them folded."""
    folded, period = tuple(items), 1
    while period <= min(LONGEST, len(folded) // 2):
        shorter = _fold_period(folded, period)
        folded, period = shorter, period + 1 if shorter == folded else 1
    return folded


def _fold_period(items: tuple[object, ...], period: int) -> tuple[object, ...]:
    folded: list[object] = []
    start = 0
    while start < len(items):
        turns = [items[start : start + period]]
        while items[(end := start + len(turns) * period) : end + period] == turns[0]:
            turns.append(items[end : end + period])
        # A loop that could as well start one item later does, so that it ends as its turns do.
        if len(turns) > 1 and items[end : end + 1] != turns[0][:1]:
            folded.append(Repeat(reduce(_merge_turns, turns), len(turns), len(turns)))
            start = end
        else:
            folded += items[start : start + 1]
            start += 1
    return tuple(folded)


def _merge_turns(one: tuple[object, ...], other: tuple[object, ...]) -> tuple[object, ...]:
    return tuple(map(_merge, one, other))


def _merge(one: object, other: object) -> object:
    if isinstance(one, Repeat) and isinstance(other, Repeat):
        one = replace(one, fewest=min(one.fewest, other.fewest), most=max(one.most, other.most))
    if isinstance(one, Group) and isinstance(other, Group):
        return replace(one, items=_merge_turns(one.items, other.items))
    return one
