"""Give each change of the script, and each changed shader, to the step whose selector claims it."""

from difflib import get_close_matches
import re
from textwrap import shorten

from vksteps.book import SCRIPT, Chapter
from vksteps.steps.blocks import DEMO, Selector
from vksteps.steps.merge import Pair


class Claims:
    """Sets `leaves` and `arrives` on every pair, and lists what is wrong in `problems`."""

    def __init__(self, chapter: Chapter, owners: list[Pair], selectors: list[Selector]) -> None:
        self.chapter = chapter
        self.owners = owners
        self.problems: list[str] = []
        self.demo_step = min((s.step for s in selectors if s.name == DEMO), default=0)
        self.direct: dict[Pair, Selector] = {}  # the statement that a selector names
        self.shaders: dict[str, int] = {}  # the step of each, for a shader changes as a whole

        self._claim_script([s for s in selectors if s.path == SCRIPT])
        self._claim_shaders([s for s in selectors if s.path != SCRIPT])

    def _claim_script(self, selectors: list[Selector]) -> None:
        whole = self._whole_file([s for s in selectors if not s.name])
        self._match([s for s in selectors if s.name not in ("", DEMO) and not s.early])
        for owner in self.owners:
            self._hand_down(owner, whole)
        self._tie_moves()
        for owner in self.owners:
            for pair in owner.walk():
                if pair.is_unclaimed and not pair.new:  # it is left to `main.py -`, if there is one
                    pair.leaves = self.demo_step
            self._fit_blocks(owner)
        for selector in selectors:
            if selector.early:
                self._take_away_early(selector)
        for owner in self.owners:
            self._report(owner, owner)

    def _claim_shaders(self, selectors: list[Selector]) -> None:
        old, new = self.chapter.start, self.chapter.files
        for selector in selectors:
            path = selector.path
            if path not in old and path not in new:
                shaders = ", ".join(name for name in new if name != SCRIPT) or "no shaders"
                self._refuse(selector, f"matches nothing: the chapter has {shaders}")
            elif old.get(path) == new.get(path):
                self._refuse(selector, "matches nothing: it is the same in the base")
            elif self.shaders.setdefault(path, selector.step) != selector.step:
                self._refuse(selector, f"is claimed by step {self.shaders[path]} too")
        for path in sorted({*old, *new} - {SCRIPT, *self.shaders}):
            if self.demo_step and path not in new:
                self.shaders[path] = self.demo_step
            elif old.get(path) != new.get(path):
                where = self._where(path, 1, is_gone=path not in new)
                change = _change(path in old, path in new)
                self.problems.append(f"{where}: no step claims {change} shader; try `{path}`")

    def _whole_file(self, selectors: list[Selector]) -> int:
        for selector in selectors if self.chapter.base else selectors[1:]:
            self.problems.append(
                f"{selector.where}: a bare `main.py` would absorb changes unseen, so it may stand "
                "only once, in the first chapter; name a function, class or variable"
            )
        return selectors[0].step if selectors else 0

    def _match(self, selectors: list[Selector]) -> None:
        matches = {selector: self._find(selector) for selector in selectors}

        def breadth(selector: Selector) -> tuple[bool, int, int]:
            return not selector.text, len(matches[selector]), -len(selector.text)

        for selector in sorted(selectors, key=breadth):
            for pair in matches[selector]:
                rival = self.direct.setdefault(pair, selector)
                if rival.step != selector.step and breadth(rival) == breadth(selector):
                    clash = f"and so does {rival} in step {rival.step}"
                    self._refuse(selector, f"claims {self._describe(pair)}, {clash}")

    def _find(self, selector: Selector) -> list[Pair]:
        owners = [pair for pair in self.owners if selector.name in _names(pair)]
        if not owners:
            known = {name for pair in self.owners for name in _names(pair)}
            guess = "".join(f"; try `{n}`" for n in get_close_matches(selector.name, known, 1))
            reason = f"neither this script nor its base defines `{selector.name}`{guess}"
            self._refuse(selector, f"matches nothing: {reason}")
            return []
        pairs = [pair for owner in owners for pair in owner.walk()]
        found = _holding(pairs, selector.text) if selector.text else owners
        if changed := [pair for pair in found if pair.holds_change]:
            return changed
        if found:
            reason = "that is the same in the base"
        else:
            changes = "".join(f"\n    {self._describe(pair)}" for pair in pairs if pair.changed)
            reason = f"no statement holds that text. The changed ones are:{changes or ' none'}"
        self._refuse(selector, f"matches nothing: {reason}")
        return []

    def _hand_down(self, pair: Pair, step: int) -> None:
        if pair in self.direct:
            step = self.direct[pair].step
        if pair.changed:
            pair.leaves = pair.arrives = step
        for child in pair.children:
            self._hand_down(child, step)

    def _tie_moves(self) -> None:
        """A statement that moves, or is indented into a block, goes when its twin arrives."""
        for name in {owner.latest.name for owner in self.owners}:
            pairs = [p for owner in self.owners if owner.latest.name == name for p in owner.walk()]
            added = {pair.latest.flat: pair for pair in pairs if not pair.old and pair.arrives}
            for pair in pairs:
                twin = None if pair.new else added.get(pair.latest.flat)
                if twin and not (pair in self.direct and self.direct[pair].text):
                    pair.leaves = twin.arrives

    def _take_away_early(self, selector: Selector) -> None:
        """An old statement goes with its whole block, which is back once any new part is."""
        for pair in self._find(selector):
            arrivals = [inner.arrives for inner in pair.walk() if inner.new and inner.changed]
            for inner in pair.walk():
                inner.leaves = selector.step
                inner.arrives = max(inner.arrives, min(arrivals, default=0))

    def _fit_blocks(self, pair: Pair) -> None:
        """A block's first line is there whenever a statement of the block is."""
        for child in pair.children:
            self._fit_blocks(child)
        if pair.old and pair.new:
            return
        claimed = [each for each in (pair, *pair.children) if not each.is_unclaimed]
        pair.arrives = min((each.arrives for each in claimed), default=0)
        pair.leaves = max((each.leaves for each in claimed), default=0)

    def _report(self, pair: Pair, owner: Pair) -> None:
        if pair.is_unclaimed:
            # Its first 30 characters and the rest of that word are mostly enough to tell it by.
            start = re.sub(r"(?<=^.{30})(\w*).*", r"\1", pair.latest.flat).strip()
            selector = owner.latest.name + ("" if pair is owner or not start else f": {start}")
            where = self._where(SCRIPT, pair.latest.line, is_gone=not pair.new)
            what = "" if pair.code_changed else "the comment above "
            self.problems.append(
                f"{where}: no step claims {_change(pair.old, pair.new)} {what}{_quote(pair)}; "
                f"try `main.py {selector}`" + ("" if pair.new else " or `main.py -`")
            )
            if not (pair.old and pair.new):
                return
        for child in pair.children:
            self._report(child, owner)

    def _refuse(self, selector: Selector, complaint: str) -> None:
        self.problems.append(f"{selector.where}: {selector} {complaint}")

    def _describe(self, pair: Pair) -> str:
        return f"{self._where(SCRIPT, pair.latest.line, is_gone=not pair.new)} {_quote(pair)}"

    def _where(self, name: str, line: int, is_gone: bool) -> str:
        chapter = self.chapter.base if is_gone and self.chapter.base else self.chapter
        return chapter.where(chapter.path_of(name), line)


def _change(in_old: object, in_new: object) -> str:
    return "the removal of" if not in_new else "the change to" if in_old else "the new"


def _quote(pair: Pair) -> str:
    return f"`{shorten(pair.latest.flat or pair.latest.comments, 70, placeholder=' …')}`"


def _names(pair: Pair) -> set[str]:
    return {name for side in pair.sides for name in (side.name, *side.binds)}


def _holding(pairs: list[Pair], text: str) -> list[Pair]:
    """The statements with this text in their code or, failing that, in a changed comment."""
    in_code = [p for p in pairs if any(text in s.flat or text in s.code for s in p.sides)]
    if any(pair.holds_change for pair in in_code):
        return in_code
    return in_code + [p for p in pairs if p.changed and any(text in s.comments for s in p.sides)]
