"""Which cases a suite of the base still holds to its rules, wherever a pull request has moved them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gate.core.case import Case
from gate.core.plan import Plan
from gate.core.suite import Suite


def successor(suite: Suite, base: Plan, head: Plan) -> Suite | None:
    """Return the head's suite of that name, or else an added one that reads its files or has taken its cases."""
    if same := head.suite(suite.name):
        return same if same.config.kind == suite.config.kind else None
    marks = {mark for case in suite.cases for mark in _marks(case)}

    def likeness(other: Suite) -> int:
        kept = sum(not marks.isdisjoint(_marks(case)) for case in other.cases)
        return kept + (other.config.patterns == suite.config.patterns)

    added = (other for other in head.suites if other.config.kind == suite.config.kind and not base.suite(other.name))
    return max(filter(likeness, added), key=likeness, default=None)


def held_cases(suite: Suite, base: Plan, head: Plan, in_its_files: Sequence[Case]) -> list[Case]:
    """Gather the live cases, and the base's copy of each that is gone.

    `in_its_files` is what the base's patterns and fields read from the working tree.
    """
    heir = successor(suite, base, head)
    generated = {case.id for case in suite.cases if case.generation}
    # A recorded reply cannot stand in for one that the base has generated.
    inherited = [case for case in heir.cases if case.generation or case.id not in generated] if heir else []
    live = with_distinct_ids([*in_its_files, *inherited])
    ids = {case.id for case in live}
    marks = {mark for case in suite.cases if case.id not in ids for mark in _marks(case)}
    moved = [case for case in _newcomers(suite, heir, base, head) if not marks.isdisjoint(_marks(case))]
    live = with_distinct_ids([*live, *(case for case in moved if case.generation or case.id not in generated)])

    ids, old_ids = {case.id for case in live}, {case.id for case in suite.cases}
    renamed = {case.digest for case in live if not case.generation and case.id not in old_ids}
    gone = (case for case in suite.cases if case.id not in ids and case.digest not in renamed)
    return [*live, *(replace(case, removed=True) for case in gone)]


def with_distinct_ids(cases: Iterable[Case]) -> list[Case]:
    """Keep one of two equal cases. Of two that only share an id, neither may hide the other."""
    kept: dict[str, Case] = {}
    for case in cases:
        first = kept.setdefault(case.id, case)
        if first is not case and (first.digest, bool(first.generation)) != (case.digest, bool(case.generation)):
            other = replace(case, id=f"{case.id}@{case.digest[:6]}")
            kept[other.id] = other
    return list(kept.values())


def _newcomers(suite: Suite, heir: Suite | None, base: Plan, head: Plan) -> Iterable[Case]:
    """Yield the cases that the head has added to its other suites of this kind."""
    for other in head.suites:
        if other is not heir and other.config.kind == suite.config.kind:
            before = base.suite(other.name)
            known = {case.id for case in before.cases} if before else set()
            yield from (case for case in other.cases if case.id not in known)


def _marks(case: Case) -> set[tuple[str, str]]:
    """A case is recognised by its id, or by what it answers: an input, or a summary's source."""
    asked = next((turn.text for turn in case.turns if turn.role == "user"), case.context)
    return {("id", case.id), ("asked", asked) if asked else ("content", case.digest)}
