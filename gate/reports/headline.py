"""The outcome and why, in one line."""

from collections import Counter

from gate.core.finding import Finding
from gate.core.result import Result
from gate.reports.phrases import cost, count, tally
from gate.reports.plain import one_line, shortened

VERDICTS = {"pass": "Passed", "fail": "Failed", "incomplete": "Incomplete"}


def headline(result: Result) -> str:
    """Return plain text, which may quote an error. The caller escapes it."""
    if result.dry_run:
        return _estimate(result)
    why = {"pass": _passed, "fail": _failed, "incomplete": _incomplete}[result.outcome](result)
    asides = []
    if result.fail_on == "never":
        asides.append("advisory" if result.outcome == "pass" else "advisory, does not block")
    if result.shard:
        asides.append(f"shard {result.shard[0]} of {result.shard[1]}")
    return f"{VERDICTS[result.outcome]}{' (' + '; '.join(asides) + ')' if asides else ''}: {why}"


def _estimate(result: Result) -> str:
    usage = result.usage
    tokens = f"about {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    why = f"{count(len(result.cases), 'case')} would take {count(usage.requests, 'request')}"
    why += f", {tokens}, {cost(usage.cost_usd)}" if usage.requests else ""
    return f"Dry run: {why}" + (f"; already {_failed(result)}" if result.outcome == "fail" else "")


def _passed(result: Result) -> str:
    statuses = Counter[str](finding.status for finding in result.findings)
    cases = count(len(result.cases), "case")
    if statuses:
        names = {"new": "tolerated", "existing": "existing", "waived": "waived"}
        excused = ", ".join(f"{statuses[status]:,} {name}" for status, name in names.items() if status in statuses)
        why = f"no blocking findings in {cases} ({excused})"
    else:
        why = f"no findings in {cases}"
    return why + (f"; {len(result.fixed):,} fixed" if result.fixed else "")


def _failed(result: Result) -> str:
    blocking = [finding for finding in result.findings if finding.blocking and finding.kind != "not_judged"]
    if not blocking:
        return "too few cases pass"
    why = f"{tally(blocking)} in {_share(blocking, result)}"
    if all(finding.base_only for finding in blocking):
        why += " under the base's rules"
    if result.compared:
        new = sum(finding.status == "new" for finding in blocking)
        why += f" ({'none' if not new else 'all' if new == len(blocking) > 1 else f'{new:,}'} new)"
    if open_items := _unjudged(result):
        why += f"; {count(_cases(open_items), 'case')} not fully judged"
    return why


def _incomplete(result: Result) -> str:
    if result.errors:
        return shortened(one_line(result.errors[0]).split(". ")[0].rstrip("."), 160)
    if open_items := _unjudged(result):
        return f"{_share(open_items, result)} not fully judged"
    return "not everything was judged"


def _unjudged(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if finding.kind == "not_judged" and finding.status != "waived"]


def _cases(findings: list[Finding]) -> int:
    return len({(finding.suite, finding.case) for finding in findings})


def _share(findings: list[Finding], result: Result) -> str:
    return f"{_cases(findings):,} of {count(len(result.cases), 'case')}"
