"""Which of a file's rows are new to a study, which it has, and which finish an open trial."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bayesopt_kit.earlier import EarlierTrial
from bayesopt_kit.errors import ConflictingResult
from bayesopt_kit.files.numbers import is_rounding
from bayesopt_kit.files.reading import Entry
from bayesopt_kit.goal import VALUE
from bayesopt_kit.optimizer import OPEN, Optimizer
from bayesopt_kit.trial import Trial

Ending = tuple[str, tuple[float, ...]]  # A state, and the outcomes that the goal names.

UNFINISHED: Ending = ("pending", ())


@dataclass
class Plan:
    new: list[EarlierTrial] = field(default_factory=list)
    finishing: list[tuple[Trial, EarlierTrial]] = field(default_factory=list)
    known: int = 0


class Merger:
    """Each trial accounts for one row at most, so a file's replicates are all kept."""

    def __init__(self, study: Optimizer) -> None:
        self._space, self._leases = study.space, study._ledger.leases
        self._needed = study._goal.needed
        self._unmatched = dict(study._ledger.trials)
        self._plan = Plan()

    def plan(self, entries: list[Entry]) -> Plan:
        if not self._unmatched:
            return Plan([entry.trial for entry in entries])
        rest = [entry for entry in entries if not self._match_by_id(entry)]
        held: Counter[Hashable] = Counter()
        waiting = defaultdict(list)
        for trial in reversed(self._unmatched.values()):
            point = self._space.key(trial._params)
            held.update({(point, ending) for ending in self._endings(trial)})
            if trial.state == "pending" and trial.id not in self._leases:
                waiting[point].append(trial)
        for entry in rest:
            point, ending = self._space.key(dict(entry.trial.params)), self._ending_of(entry)
            if held[point, ending]:
                held[point, ending] -= 1
                self._plan.known += 1
            elif waiting.get(point) and ending != UNFINISHED:
                self._plan.finishing.append((waiting[point].pop(), entry.trial))
            else:
                self._check_not_edited(entry)
                self._plan.new.append(entry.trial)
        return self._plan

    def _match_by_id(self, entry: Entry) -> bool:
        if (trial := self._namesake(entry)) is None:
            return False
        state, outcomes = self._ending_of(entry)
        if any(
            state == had and all(map(is_rounding, outcomes, values))
            for had, values in self._endings(trial)
        ):
            self._plan.known += 1
        elif trial.state in OPEN:
            self._plan.finishing.append((trial, entry.trial))
        else:
            return False
        del self._unmatched[trial.id]
        return True

    def _check_not_edited(self, entry: Entry) -> None:
        trial = self._namesake(entry)
        if trial is not None and trial.origin == entry.origin:
            has = (trial._outcomes or trial.value) if trial.state == "done" else trial.state
            raise ConflictingResult(
                f"row {entry.row} differs from trial {trial.id}, which is {has}; correct or "
                "retract that trial, or empty the row's id to add it as a new one"
            )

    def _namesake(self, entry: Entry) -> Trial | None:
        """The trial with the row's id, if it is at the row's point."""
        trial = None if entry.id is None else self._unmatched.get(entry.id)
        if trial is None:
            return None
        point = trial._params
        same = all(n in point and is_rounding(v, point[n]) for n, v in entry.trial.params.items())
        return trial if same else None

    def _endings(self, trial: Trial) -> Iterator[Ending]:
        """All that it has been, so that an old file does not bring back a result since mended."""
        yield UNFINISHED
        for state, value in (*trial.revisions, (trial.state, trial._outcomes or trial.value)):
            yield self._ending(state, value)

    def _ending_of(self, entry: Entry) -> Ending:
        return self._ending(entry.trial.state, entry.trial.value)

    def _ending(self, state: str, value: Any) -> Ending:
        if state != "done":
            return UNFINISHED if state in OPEN else (state, ())
        named = value if isinstance(value, Mapping) else {VALUE: value}
        outcomes = tuple([named[name] for name in self._needed])
        return (state, outcomes) if all(map(math.isfinite, outcomes)) else ("failed", ())
