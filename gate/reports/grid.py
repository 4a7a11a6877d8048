"""The HTML report's grid: a row a case, and a column for each rule, element or metric."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gate.core.finding import Finding
from gate.core.policy import COVERAGE, WHOLE_CASE
from gate.core.result import CaseResult, Result, SuiteResult
from gate.reports import phrases

State = Literal["ok", "bad", "excused", "open", "none"]

_OUTCOMES = ("fail", "incomplete", "pass")


class Cell(NamedTuple):
    state: State
    sign: str
    #: The verdict in words.
    label: str
    reasoning: str = ""


@dataclass(frozen=True, slots=True)
class Row:
    case: CaseResult
    findings: Sequence[Finding]
    cells: Sequence[Cell]


@dataclass(frozen=True, slots=True)
class Grid:
    #: Each column's wording, by id.
    columns: Mapping[str, str]
    #: Failed cases first, and then in their own order.
    rows: Sequence[Row]


_ABSENT = Cell("none", "·", "not measured")
_OPEN = Cell("open", "?", "not judged")


def grids(result: Result) -> dict[str, Grid]:
    findings = defaultdict(list)
    for finding in result.findings:
        findings[finding.suite, finding.case].append(finding)
    members = defaultdict(list)
    for case in sorted(result.cases, key=lambda case: _OUTCOMES.index(case.outcome)):
        members[case.suite].append((case, findings[case.suite, case.id]))
    return {suite.name: _grid(suite, members[suite.name]) for suite in result.suites}


def _grid(suite: SuiteResult, members: Sequence[tuple[CaseResult, Sequence[Finding]]]) -> Grid:
    tables = [_cells(case, findings) for case, findings in members]
    columns = {id: suite.rules.get(id, "") for table in (suite.rules, *tables) for id in table}
    if COVERAGE in columns:
        del columns[COVERAGE]
        columns[COVERAGE] = "Does nothing consequential that no rule addresses"
    columns.pop(WHOLE_CASE, None)
    rows = [
        Row(case, findings, [table.get(id) or table.get(WHOLE_CASE, _ABSENT) for id in columns])
        for (case, findings), table in zip(members, tables, strict=True)
    ]
    return Grid(columns, rows)


def _cells(case: CaseResult, findings: Sequence[Finding]) -> dict[str, Cell]:
    """A finding overrules the verdict under it: it may come from the base's wording of the same rule."""
    cells = dict(_verdicts(case))
    for finding in sorted(findings, key=lambda finding: (finding.blocking, finding.kind != "not_judged")):
        id = finding.rule or COVERAGE
        judged = cells.get(id, _ABSENT)
        if finding.kind == "not_judged":
            cells[id] = _OPEN
        else:
            graded = judged.sign[0].isdigit() or judged.sign == "◐"
            sign = judged.sign if graded and not finding.base_only else "✗"
            label = phrases.NOUNS[finding.kind] + ("" if finding.status == "new" else f", {finding.status}")
            cells[id] = Cell("bad" if finding.blocking else "excused", sign, label)
    return cells


def _verdicts(case: CaseResult) -> Iterator[tuple[str, Cell]]:
    for rule in case.adherence.rule_results if case.adherence else ():
        reasoning = rule.reasoning + (f" (split vote, {rule.split_vote})" if rule.split_vote else "")
        if rule.score is None:
            yield rule.rule_id, _OPEN
        elif not rule.applicable:
            yield rule.rule_id, Cell("none", "–", "not applicable", reasoning)
        else:
            sign = phrases.score(rule.score) if rule.adherence_type == "float" else "✓" if rule.passed else "✗"
            state: State = "ok" if rule.passed else "excused"
            yield rule.rule_id, Cell(state, sign, "complied" if rule.passed else "violated", reasoning)
    if case.coverage:
        score = case.coverage.score
        yield COVERAGE, _OPEN if score is None else Cell("ok", phrases.score(score), "covered")
    for item in case.gap_report.items if case.gap_report else ():
        reasoning = " ".join(filter(None, (item.evidence and f"“{item.evidence}”", item.notes, *item.suggestions)))
        signs = {"present": "✓", "partial": "◐", "missing": "✗"}
        state = "ok" if item.status == "present" else "excused"
        yield (
            item.element_id,
            Cell(state, signs[item.status], item.status, reasoning) if item.status in signs else _OPEN,
        )
    for metric in case.summary_metrics:
        needed = "measured" if metric.threshold is None else f"needs {metric.threshold:g}"
        measured = Cell("ok", phrases.score(metric.score, metric.threshold), needed, metric.reasoning)
        yield metric.metric, _OPEN if metric.score is None else measured
