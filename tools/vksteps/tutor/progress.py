"""Place a learner's run among the runs of a chapter's steps."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

from vksteps.book import BookError
from vksteps.runs import Run
from vksteps.steps import Step
from vksteps.tutor.facts import Behaviour, Path, Volatile, find_volatile, is_query, is_teardown
from vksteps.tutor.failures import LAST_LINES, explain_ending
from vksteps.tutor.gaps import MOST_GAPS, Gap, distance, find_gaps, nearest_call
from vksteps.tutor.links import Listing
from vksteps.tutor.results import Mismatch, Outcome, find_mismatches
from vksteps.tutor.runner import Runner, Trial

# Further runs of the book's program, to learn what is left to chance.
SAMPLES: tuple[int, ...] = (1, 2)
# A run that broke off lacks calls whatever its stage, so those only settle a tie.
WEIGHT_IF_CUT_SHORT = 0.01


def is_validated(run: Run) -> bool:
    infos = (call.args["pCreateInfo"] for call in run.calls if call.name == "vkCreateInstance")
    return any("VK_LAYER_KHRONOS_validation" in info["ppEnabledLayerNames"] for info in infos)


class Progress:
    """Stage 0 is the chapter's base, which may be a starter, and stage K is step K."""

    def __init__(
        self, runner: Runner, steps: list[Step], trial: Trial, listing: Listing, own_args: bool
    ) -> None:
        self.runner, self.steps, self.trial, self.listing = runner, steps, trial, listing
        self.last = len(steps)
        self.programs = {
            step.number: step.program if own_args else replace(step.program, args=trial.args)
            for step in steps
        }
        if base := runner.chapter.base:
            self.programs[0] = base.program(args=() if own_args else trial.args)
        self.samples = SAMPLES
        self.volatile: Volatile = frozenset()
        self._book_runs: dict[tuple[int, int], Run] = {}  # by stage and sample
        self._outcomes: dict[str, Outcome] = {}  # by the run's folder

    def is_complete(self) -> bool:
        book = self._run_books([self.last])[0]
        if book.status or book.messages or not is_validated(book):
            last = "\n".join(book.output.strip().splitlines()[-LAST_LINES:])
            raise BookError(
                "The book's own script does not run cleanly under validation here, so there is "
                f"nothing to compare yours with. `vksteps doctor` may help. It says:\n{last}"
            )
        run = self.their_run(self.last)
        if self._is_right():
            return True
        lacks_calls = {call.name for call in book.calls} - {call.name for call in run.calls}
        if any(not is_query(name) and not is_teardown(name) for name in lacks_calls):
            self.samples = SAMPLES[:1]  # no chance could make it complete
        samples = [book, *(self._run_books([self.last], sample)[0] for sample in self.samples)]
        self.volatile = find_volatile([sample.calls for sample in samples])
        self._outcomes.clear()  # their facts hold what is now known to be chance
        if run.status == 0 and not self.gaps(self.last) and self.mismatch(self.last):
            del self.runner.runs[self.trial]  # once more: a busy machine may have dropped a frame
        return self._is_right()

    def _is_right(self) -> bool:
        run = self.their_run(self.last)
        return run.status == 0 and not run.messages and self.passes(self.last)

    def find_aim(self, by_text: int | None) -> int:
        """The stage that they are working on, given the one that their text is most like."""
        if by_text is not None and self.can_run(by_text):
            aim = by_text
            if aim < self.last and self._distance(aim) >= 1 and not self.is_cut_short(aim):
                # A whole call is unlike that stage's. They may have done more, in their own words.
                nearer = (k for k in self.stages if self._distance(k) < self._distance(by_text))
                aim = next((k for k in nearer if k > by_text and self.passes(k)), by_text)
        else:
            aim = self._nearest_run()
        while aim < self.last and self._is_past(aim) and self.can_run(aim + 1):
            aim += 1
        return aim

    def can_run(self, stage: int) -> bool:
        return self._book(stage).run.status == 0

    def _nearest_run(self) -> int:
        least = min(map(self._distance, self.stages))
        nearest = [stage for stage in self.stages if self._distance(stage) == least]
        passed = next(filter(self.passes, nearest), None)
        if passed is None:
            return nearest[0] if self.is_cut_short(nearest[0]) else nearest[-1]
        while passed + 1 in nearest and self.passes(passed + 1):
            passed += 1
        return passed

    def _is_past(self, stage: int) -> bool:
        """Whether a call of theirs differs from this stage's by being the finished chapter's."""
        book, theirs = self.behaviours(stage)
        finished = {fact.outline for fact in self._book(self.last).behaviour.facts}
        return any(
            found.outline in finished and gap.expected.outline not in finished
            for gap in self.gaps(stage)[:MOST_GAPS]
            if (found := nearest_call(gap, book, theirs))
        )

    def behaviours(self, stage: int) -> tuple[Behaviour, Behaviour]:
        """The book's and theirs."""
        return self._book(stage).behaviour, self._theirs(stage).behaviour

    def is_like_previous(self, stage: int) -> bool:
        if stage - 1 not in self.programs:
            return False
        book, previous = self._book(stage), self._book(stage - 1)
        if distance(book.behaviour, previous.behaviour):
            return False
        return not find_gaps(book.behaviour, previous.behaviour) and not any(
            find_mismatches(book, previous, [])
        )

    def teaches(self, gap: Gap, stage: int) -> int:
        """The step from which on the book's program does what their script fails to."""
        expected = gap.expected
        found = nearest_call(gap, *self.behaviours(stage))
        wanted = dict(expected.outline[1])
        wrong = [[path] for path, _, _ in expected.differences(found)] if found else [list(wanted)]

        def does_it(paths: list[Path], earlier: int) -> bool:
            return any(
                fact.name == expected.name
                and (is_query(fact.name) or fact.call.function == expected.call.function)
                and fact.needed > gap.made
                and all(dict(fact.outline[1]).get(path) == wanted.get(path) for path in paths)
                for fact in self._book(earlier).behaviour.facts
            )

        return min((self.since(stage, partial(does_it, paths)) for paths in wrong), default=stage)

    def since(self, stage: int, holds: Callable[[int], bool]) -> int:
        while stage - 1 in self.programs and holds(stage - 1):
            stage -= 1
        return stage

    def passes(self, stage: int) -> bool:
        return not self.gaps(stage) and not self.mismatch(stage)

    def is_cut_short(self, stage: int) -> bool:
        return bool(explain_ending(self.their_run(stage), self.listing, self.runner.patience))

    def _distance(self, stage: int) -> float:
        missing = WEIGHT_IF_CUT_SHORT if self.is_cut_short(stage) else 1
        return distance(*self.behaviours(stage), missing)

    def gaps(self, stage: int) -> list[Gap]:
        gaps = find_gaps(*self.behaviours(stage))
        if self.is_cut_short(stage):
            gaps = [gap for gap in gaps if not is_teardown(gap.expected.name)]
        for sample in self.samples if self.volatile and gaps else ():
            again = find_gaps(self._book(stage, sample).behaviour, self._theirs(stage).behaviour)
            steady = {gap.expected.key for gap in again}
            gaps = [gap for gap in gaps if gap.expected.key in steady]
        return gaps

    def mismatch(self, stage: int) -> Mismatch | None:
        book, theirs = self._book(stage), self._theirs(stage)
        if self.is_cut_short(stage) and book.pictures and not theirs.pictures:
            return None
        if not any(find_mismatches(book, theirs, [])):
            return None
        repeats = [self._book(stage, sample) for sample in self.samples]
        return next(find_mismatches(book, theirs, repeats), None)

    @cached_property
    def stages(self) -> list[int]:
        """Those that can run in this trial."""
        stages = sorted(self.programs)
        return [k for k, run in zip(stages, self._run_books(stages), strict=True) if not run.status]

    def _run_books(self, stages: list[int], sample: int = 0) -> list[Run]:
        if missing := [stage for stage in stages if (stage, sample) not in self._book_runs]:
            programs, like = [self.programs[k] for k in missing], self.their_run(self.last)
            runs = self.runner.run_books(programs, self.trial.disturb, like, sample)
            self._book_runs |= {(k, sample): run for k, run in zip(missing, runs, strict=True)}
        return [self._book_runs[stage, sample] for stage in stages]

    def their_run(self, stage: int) -> Run:
        return self.runner.run_theirs(Trial(self.programs[stage].args, self.trial.disturb))

    def _book(self, stage: int, sample: int = 0) -> Outcome:
        return self._outcome(self._run_books([stage], sample)[0])

    def _theirs(self, stage: int) -> Outcome:
        return self._outcome(self.their_run(stage))

    def _outcome(self, run: Run) -> Outcome:
        if str(run.folder) not in self._outcomes:
            self._outcomes[str(run.folder)] = Outcome(run, Behaviour(run.calls, self.volatile))
        return self._outcomes[str(run.folder)]
