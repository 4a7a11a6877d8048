"""The words for each part of a result, so that every report says the same."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gate.core.finding import Finding, Kind
from gate.core.policy import WHOLE_CASE
from gate.core.result import CaseResult, GapReport, Result

NOUNS: Mapping[Kind, str] = {
    "violation": "violation",
    "uncovered_action": "uncovered action",
    "gap": "gap",
    "unsupported_claim": "unsupported claim",
    "not_judged": "unjudged item",
}

_BASE_ONLY = "under the base's rules only"

APPROVAL = (
    "The base's rules still apply to this change. They give way to its own once someone else with write access has "
    "approved the latest commit. Then re-run the failed job, which picks the approval up."
)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(parts: Iterable[str]) -> str:
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last


def tally(findings: Iterable[Finding]) -> str:
    """Such as "3 violations and 1 gap"."""
    kinds = Counter(finding.kind for finding in findings)
    return listed(count(kinds[kind], noun) for kind, noun in NOUNS.items() if kinds[kind])


def score(value: float | None, threshold: float | None = None) -> str:
    """Give two decimals, or as many as it takes not to round a miss up to its threshold."""
    if value is None:
        return "not judged"
    digits = 2
    while threshold is not None and value < threshold - 1e-9 and round(value, digits) >= threshold:
        digits += 1
    return f"{value:.{digits}f}"


@dataclass(frozen=True, slots=True)
class Score:
    name: str
    value: str
    #: Such as "+0.12". Empty if it is the same, or there is nothing to compare it with.
    change: str

    def __str__(self) -> str:
        return f"{self.name} {self.value}" + (f" ({self.change})" if self.change else "")


def scores(now: Mapping[str, float], before: Mapping[str, float], threshold: float | None = None) -> list[Score]:
    def change(name: str) -> str:
        difference = round(now[name] - before.get(name, now[name]), 2)
        return f"{difference:+.2f}".replace("-", "−") if difference else ""

    return [Score(name.replace("_", " "), score(value, threshold), change(name)) for name, value in now.items()]


def case_scores(case: CaseResult, threshold: float | None) -> str:
    """A note's rating, and each score of a case with its change."""
    rating = case.gap_report and case.gap_report.overall_rating
    numbers = scores(case.scores, case.previous_scores, threshold)
    return ", ".join([*([rating] if rating else []), *map(str, numbers)])


def place(item: Finding | CaseResult) -> str:
    return ":".join(str(part) for part in (item.file, item.line) if part) if item.file else ""


def subject(finding: Finding) -> str:
    """What a finding falls under: its rule, or its kind if it has none."""
    return finding.rule or NOUNS[finding.kind]


def standing(finding: Finding, result: Result) -> str:
    """Why a finding does not block, or whether one that does is new."""
    if finding.status != "new":
        return finding.status
    if not finding.blocking:
        return "tolerated"
    return "new" if result.compared else ""


def extent(findings: Sequence[Finding]) -> str:
    """Such as "8 items in 2 cases"."""
    cases = len({(finding.suite, finding.case) for finding in findings})
    return ("" if cases == len(findings) else f"{count(len(findings), 'item')} in ") + count(cases, "case")


def open_items(findings: Sequence[Finding]) -> str:
    """What is not judged in one case."""
    rules = [finding.rule for finding in findings if finding.rule and finding.rule != WHOLE_CASE]
    names = ", ".join(rules if len(rules) <= 4 else [*rules[:3], f"{len(rules) - 3} more"])
    under_base = all(finding.base_only for finding in findings) and _BASE_ONLY
    waivers = dict.fromkeys(finding.waiver for finding in findings)
    return "; ".join(part for part in (names, under_base, *waivers) if isinstance(part, str) and part)


def marks(finding: Finding, case: CaseResult | None = None) -> list[str]:
    """What qualifies a finding, in a few words each."""
    graded = finding.score is not None and finding.kind in ("violation", "gap") and finding.score > 0
    candidates = (
        finding.turn and f"turn {finding.turn}",
        graded and f"score {score(finding.score)}",
        finding.kind == "uncovered_action" and f"severity {finding.severity:g}",
        finding.split_vote and f"split vote, {finding.split_vote}",
        finding.unquoted and "unquoted: the judge's quote is not in the text",
        case and case.gap_report and _element_status(finding, case.gap_report),
        case and case.removed and "case removed by this change",
        finding.base_only and _BASE_ONLY,
    )
    return [mark for mark in candidates if isinstance(mark, str) and mark]


def _element_status(finding: Finding, report: GapReport) -> str | None:
    items = (item for item in report.items if item.element_id == finding.rule and item.status != "not_judged")
    return next((f"{item.status}, {item.severity}{'' if item.required else ', optional'}" for item in items), None)


def afterwords(finding: Finding) -> list[str]:
    """The lines that follow a finding's reasoning."""
    lines = (
        *(f"Suggestion: {suggestion}" for suggestion in finding.suggestions),
        finding.prompt_file and f"Generated from `{finding.prompt_file}`.",
        finding.waiver,
    )
    return [line for line in lines if line]


def account(finding: Finding) -> str:
    """A finding in full, as plain lines, for the formats that tools read."""
    lines = (
        finding.description != finding.quote and finding.description,
        finding.quote and f'"{finding.quote}"',
        finding.reasoning,
        *afterwords(finding),
        "; ".join(marks(finding)),
    )
    return "\n".join(line for line in lines if isinstance(line, str) and line)


def authority(result: Result) -> str | None:
    """Whose rules applied, where that is not plain."""
    return {
        "approved": f"This change's own rules applied, because `{result.approved_by}` approved its latest commit.",
        "base_absent": "The base has no policy yet, so this change's own rules applied.",
        "base_invalid": "The base's policy or configuration is invalid, so this change's own rules applied.",
        "base_unreadable": "The base commit could not be read, so its rules were not checked.",
        "both": "The cases were judged under the base's rules and under this change's." if result.changes else None,
    }.get(result.rules_from)


def how_to_waive(result: Result) -> str:
    if result.config:
        return f"Add a finding's line under `waivers:` in `{result.config}`, and fill in `reason` and `owner`."
    return (
        "Waivers need a configuration: list this suite by the same name in `policyeval.yaml`, and run that with "
        "`check` or the `config` input. Add a finding's line under `waivers:`, and fill in `reason` and `owner`."
    )


def cost(dollars: float | None) -> str:
    if dollars is None:
        return "cost unknown"
    return f"${dollars:,.2f}" if dollars >= 0.01 or not dollars else "under $0.01"


def byline(result: Result) -> str:
    """Who decided. A model that no rule needed is not named."""
    if not result.cases:
        return "Nothing was judged"
    by_code = all(
        case.adherence and not case.coverage and all(rule.source != "judge" for rule in case.adherence.rule_results)
        for case in result.cases
    )
    return "Decided by code, with no judge" if by_code else f"Judge `{result.judge.model}`"


def provenance(result: Result) -> list[str]:
    """What follows the byline in a footer: how the judge was asked, and what that cost."""
    judge, usage = result.judge, result.usage
    with_rules = {suite.name for suite in result.suites if suite.kind == "interactions"}
    judged = {case.suite for case in result.cases if case.adherence} & with_rules
    uncovered = judged - {case.suite for case in result.cases if case.coverage}
    candidates = (
        *(f"needs pass rate {rate * 100:g}%" for rate in sorted(result.min_pass_rate.values())[-1:]),
        judge.votes > 1 and f"up to {judge.votes} votes",
        judge.pii_masked and "personal data masked",
        count(usage.requests, "request") + (" not sent" if result.dry_run else ""),
        f"{usage.cached:,} cached",
        cost(usage.cost_usd),
        uncovered
        and "coverage not measured" + ("" if uncovered == judged else f" in {count(len(uncovered), 'suite')}"),
    )
    return [part for part in candidates if isinstance(part, str)]
