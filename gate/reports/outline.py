"""A result sorted for a reader: what to act on first. The console and the comment only lay it out."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

from gate.core.finding import Finding
from gate.core.result import CaseResult, Change, Result, SuiteResult
from gate.reports import phrases

#: Further causes of not being judged get room only when every finding that blocks has it.
MAIN_CAUSES = 3


@dataclass(frozen=True, slots=True)
class Group:
    """The findings under one rule, or the items that one cause left unjudged. Worst first."""

    findings: tuple[Finding, ...]
    #: Those that there is room for.
    shown: tuple[Finding, ...]
    #: The rule's wording, or the cause.
    wording: str

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def omitted(self) -> int:
        return len(self.findings) - len(self.shown)

    @property
    def by_case(self) -> list[tuple[Finding, ...]]:
        return _grouped(self.shown, lambda finding: (finding.suite, finding.case))


@dataclass(frozen=True, slots=True)
class SuiteRow:
    suite: SuiteResult
    passed: int
    cases: int
    scores: list[phrases.Score]
    #: For notes, such as "2 Compliant".
    ratings: list[str]
    #: Such as "threshold 0.7".
    limits: list[str]


@dataclass(frozen=True, slots=True)
class Outline:
    #: New before existing, and then worst first.
    blocking: tuple[Group, ...]
    not_judged: tuple[Group, ...]
    #: Tolerated, existing and waived findings that do not block.
    excused: tuple[Group, ...]
    #: Those that loosen come first.
    changes: tuple[Change, ...]
    suites: tuple[SuiteRow, ...]
    #: The notes that have a gap report, those that do not pass first.
    rated: tuple[CaseResult, ...]
    #: What else a reader must know: notices, remarks on cases, unused waivers.
    notes: tuple[str, ...]
    #: Something blocks only because the base's configuration applies too.
    needs_approval: bool
    cases: dict[tuple[str, str], CaseResult]
    #: Findings that there is no room for.
    omitted: int = 0

    def with_room(self, room: int) -> "Outline":
        """Keep at most `room` findings. Every rule that blocks gets one before any gets a second."""
        new = [group for group in self.blocking if group.first.status == "new"]
        urgent = (*new, *self.not_judged[:MAIN_CAUSES], *self.blocking[len(new) :])
        queue = chain.from_iterable(map(_in_turn, (urgent, self.not_judged[MAIN_CAUSES:], self.excused)))
        kept = {id(finding) for finding in islice(queue, room)}

        def trimmed(groups: tuple[Group, ...]) -> tuple[Group, ...]:
            present = (group for group in groups if id(group.first) in kept)
            return tuple(replace(group, shown=tuple(f for f in group.findings if id(f) in kept)) for group in present)

        total = sum(len(group.findings) for group in (*self.blocking, *self.not_judged, *self.excused))
        return replace(
            self,
            blocking=trimmed(self.blocking),
            not_judged=trimmed(self.not_judged),
            excused=trimmed(self.excused),
            omitted=total - len(kept),
        )

    @property
    def waivable(self) -> list[Finding]:
        """No waiver in the head's configuration answers what blocks only under the base's."""
        return [f for group in (*self.blocking, *self.not_judged) for f in group.shown if not f.base_only]

    def case_of(self, finding: Finding) -> CaseResult | None:
        return self.cases.get((finding.suite, finding.case))


def outline(result: Result) -> Outline:
    blocking: list[Finding] = []
    not_judged: list[Finding] = []
    excused: list[Finding] = []
    for finding in sorted(result.findings, key=lambda finding: ("new", "existing", "waived").index(finding.status)):
        is_open = finding.kind == "not_judged" and finding.status != "waived"
        (not_judged if is_open else blocking if finding.blocking else excused).append(finding)
    rules = {suite.name: suite.rules for suite in result.suites}

    def by_rule(findings: list[Finding]) -> tuple[Group, ...]:
        groups = _grouped(findings, lambda finding: (finding.status, finding.suite, finding.kind, finding.rule))
        return tuple(Group(group, group, wording(group, rules.get(group[0].suite, {}))) for group in groups)

    by_cause = sorted(_grouped(not_judged, lambda finding: finding.reasoning), key=len, reverse=True)
    return Outline(
        blocking=by_rule(blocking),
        not_judged=tuple(Group(group, group, group[0].reasoning) for group in by_cause),
        excused=by_rule(excused),
        changes=tuple(sorted(result.changes, key=lambda change: not change.loosens)),
        suites=tuple(_suite_rows(result)),
        rated=tuple(sorted((case for case in result.cases if case.gap_report), key=lambda c: c.outcome == "pass")),
        notes=(*result.notices, *_remarks(result), *(f"Unused waiver: {text}" for text in result.unused_waivers)),
        needs_approval=result.rules_from == "both" and any(f.base_only and f.blocking for f in result.findings),
        cases={(case.suite, case.id): case for case in result.cases},
    )


def wording(findings: Sequence[Finding], rules: Mapping[str, str]) -> str:
    """What findings of one kind under one rule have in common. The base may word the rule in its own way."""
    finding = findings[0]
    if finding.kind == "uncovered_action":
        return "Something consequential that no rule addresses. Add a rule for it, or change the reply."
    if finding.kind == "unsupported_claim":
        return "The summary says something that its source does not support."
    shared = all(other.description == finding.description for other in findings)
    return finding.description if shared else rules.get(finding.rule or "", "")


def _grouped(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[tuple[Finding, ...]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[key(finding)].append(finding)
    return [tuple(group) for group in groups.values()]


def _in_turn(groups: Sequence[Group]) -> Iterable[Finding]:
    rounds = zip_longest(*(group.findings for group in groups))
    return (finding for findings in rounds for finding in findings if finding is not None)


def _suite_rows(result: Result) -> Iterable[SuiteRow]:
    members = defaultdict(list)
    for case in result.cases:
        members[case.suite].append(case)
    for suite in result.suites:
        cases = members[suite.name]
        ratings = Counter(case.gap_report.overall_rating for case in cases if case.gap_report)
        yield SuiteRow(
            suite,
            passed=sum(case.outcome == "pass" for case in cases),
            cases=len(cases),
            scores=phrases.scores(suite.scores, suite.previous_scores, suite.threshold),
            ratings=[f"{number:,} {rating}" for rating, number in ratings.items() if rating],
            limits=[f"threshold {suite.threshold:g}"] if suite.threshold is not None else _limits(cases),
        )


def _limits(cases: Sequence[CaseResult]) -> list[str]:
    thresholds = {m.metric: m.threshold for case in cases for m in case.summary_metrics if m.threshold is not None}
    return [f"{metric.replace('_', ' ')} needs {threshold:g}" for metric, threshold in thresholds.items()]


def _remarks(result: Result) -> Iterable[str]:
    """Say each remark once, with the cases that it is about."""
    subjects = defaultdict(list)
    for case in result.cases:
        for remark in case.remarks:
            subjects[remark].append(case.id)
    for remark, ids in subjects.items():
        more = [f"{len(ids) - 3:,} more"] if len(ids) > 3 else []
        yield f"{phrases.listed([*(f'`{id}`' for id in ids[:3]), *more])}: {remark}"
