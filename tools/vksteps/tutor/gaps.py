"""Find the calls of the book's program that the learner's does not make, and put them in words."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from vksteps.runs.trace import Call
from vksteps.tutor.facts import AFTER, Behaviour, Fact, Object, Path, is_query, is_teardown
from vksteps.tutor.links import Listing
from vksteps.tutor.names import describe_field

# A chapter may make thousands of calls, and comparing each with each would take minutes.
MOST_GAPS = 50
MOST_CANDIDATES = 200
MOST_FIELDS = 4  # that differ, in one answer
MOST_SETTINGS = 6  # by which to tell a missing call from its like
WEIGHT_OF_A_QUERY = 0.25  # a learner may well ask Vulkan more than the book does


@dataclass
class Gap:
    expected: Fact
    made: int  # how often the learner's script does it
    after: Call | None  # their last call that comes before it in the book's program
    skipped: bool = False  # their run went on to what comes after it


def find_gaps(book: Behaviour, theirs: Behaviour) -> list[Gap]:
    """What their run lacks, without what only follows from something else that it lacks."""
    gaps = []
    after, went_past = None, 0
    for fact in book.facts:
        alike = theirs.by_key.get(fact.key, [])
        if fact.name == "vkQueueWaitIdle":
            alike = alike or [other for other in theirs.facts if other.name == "vkDeviceWaitIdle"]
        meeting = [other for other in alike if other.key != fact.key or not fact.differences(other)]
        made = sum(other.count for other in meeting)
        if made < fact.needed:
            gaps.append(Gap(fact, made, after))
        elif not is_query(fact.name):
            after = meeting[0].call
            if not is_teardown(fact.name):
                went_past = len(gaps)
    for gap in gaps[:went_past]:
        gap.skipped = True
    return [gap for gap in gaps if _has_objects_of(gap.expected, theirs)] or gaps


def _has_objects_of(fact: Fact, theirs: Behaviour) -> bool:
    return all(v in theirs.makers for v in fact.values.values() if isinstance(v, Object))


def distance(book: Behaviour, theirs: Behaviour, missing: float = 1) -> float:
    """How unlike two runs are. A call that differs weighs 1, and one that only one makes 2.

    `missing` is the weight of a call that they lack, which says little if their run broke off.
    """
    a, b = ({fact.outline for fact in side.facts} for side in (book, theirs))
    only_a, only_b = (Counter(name for name, _ in only) for only in (a - b, b - a))
    extra = sum(WEIGHT_OF_A_QUERY if is_query(name) else 1 for name in (only_b - only_a).elements())
    return (only_a & only_b).total() + 2 * (missing * (only_a - only_b).total() + extra)


def nearest_call(gap: Gap, book: Behaviour, theirs: Behaviour) -> Fact | None:
    """Their call that was most likely meant to be this one."""
    expected = gap.expected
    spare = [
        fact
        for fact in theirs.facts
        if fact.name == expected.name
        and all(other.differences(fact) for other in book.by_key.get(fact.key, []))
    ]
    if gap.made or not spare or is_teardown(expected.name):
        return None
    return min(spare[:MOST_CANDIDATES], key=lambda fact: len(expected.differences(fact)))


def summarise(gaps: list[Gap], book: Behaviour, theirs: Behaviour) -> list[str]:
    """What a step that they have yet to start will do."""
    news: dict[str, dict[str, None]] = {}
    for gap in gaps:
        name = gap.expected.call.name
        if found := nearest_call(gap, book, theirs):
            field = describe_field(name, _telling(gap.expected.differences(found))[0][0])[0]
            news.setdefault("changes", {})[f"{field} in {name}"] = None
        else:
            news.setdefault("starts by calling", {})[name] = None
    return [f"It {verb} {', '.join(list(names)[:MOST_FIELDS])}." for verb, names in news.items()]


def explain(gap: Gap, book: Behaviour, theirs: Behaviour, listing: Listing) -> list[str]:
    expected, name = gap.expected, gap.expected.call.name
    if found := nearest_call(gap, book, theirs):
        lines = [f"Your {name} differs from the book's:"]
        for path, wanted, given in _telling(expected.differences(found)):
            field, show = describe_field(name, path)
            if isinstance(wanted, Object) or isinstance(given, Object):
                wanted, given = (_describe_object(each, theirs) for each in (wanted, given))
            elif isinstance(wanted, frozenset):
                wanted, given = f"{show(wanted - (given or set()))} among them", show(given)
            else:
                wanted, given = show(wanted), show(given)
            lines += [f"  {field}", f"    expected {wanted}", f"    found    {given}"]
        return lines + listing.quote(found.call.lines)
    if gap.made:
        times = expected.count if name.startswith("vkCreate") else expected.in_one_recording
        lines = [
            f"A call is missing: the book has {times} of {name} with the same arguments "
            f"as this one, and you have {gap.made}"
        ]
        return lines + listing.quote(theirs.by_key[expected.key][0].call.lines)
    objects = [value for value in expected.exact.values() if isinstance(value, Object)]
    if name.startswith(("vkDestroy", "vkFree")) and objects and objects[-1] in theirs.makers:
        lines = [f"A call is missing: {name}, for the {objects[-1].kind} that you make"]
        return lines + listing.quote(theirs.makers[objects[-1]].lines)
    function = expected.call.function.rpartition("<locals>.")[2]
    lines = [f"A call is missing: {name}, which the book makes in {function}()."]
    if any(fact.name == expected.name for fact in theirs.facts):
        values = (expected.loose | expected.exact).items()
        plain = [(path, value) for path, value in values if not isinstance(value, Object)]
        lines += ["You make others, but none with"] + [
            f"  {field} = {show(value)}"
            for path, value in plain[:MOST_SETTINGS]
            for field, show in [describe_field(name, path)]
        ]
    if gap.after:
        lines += [f"It comes after your {gap.after.name}", *listing.quote(gap.after.lines)]
    return lines


def _telling(differences: list[tuple[Path, Any, Any]]) -> list[tuple[Path, Any, Any]]:
    """The first few, without the fields of a chained struct that is missing altogether."""
    unchained = [path for path, wanted, _ in differences if wanted == "chained"]
    return [
        difference
        for difference in differences
        if not any(difference[0][: len(p)] == p != difference[0] for p in unchained)
        and (difference[0] != AFTER or len(differences) == 1)
    ][:MOST_FIELDS]


def _describe_object(value: Any, theirs: Behaviour) -> str:
    if not isinstance(value, Object):
        return "none"
    if value not in theirs.makers:
        return f"a {value.kind} that you have yet to make"
    lines = theirs.makers[value].lines or (0,)
    return f"the {value.kind} that comes from line {lines[min(1, len(lines) - 1)]}"
