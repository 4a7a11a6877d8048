"""Findings as plain text, for an assertion, an error or a log."""

from collections.abc import Iterable

from gate.core.finding import Finding
from gate.privacy.redaction import redact


def explain(findings: Iterable[Finding]) -> str:
    return redact("\n".join(line for finding in findings for line in _lines(finding)))


def _lines(finding: Finding) -> list[str]:
    if finding.kind == "not_judged":
        return [_flat(f"Not judged: {finding.rule}. {finding.reasoning}")]
    if finding.kind == "uncovered_action":
        title = f"Uncovered action (severity {finding.severity:g})"
    elif finding.hard:
        title = f"Violated {finding.rule}"
    else:
        title = f"Fell short of {finding.rule} (score {finding.score or 0:.2f})"
    lines = [_flat(f"{title}: {finding.description}")]
    if finding.quote:
        lines.append(f'  Quote: "{_flat(finding.quote)}"')
    if finding.reasoning:
        lines.append(f"  Reasoning: {_flat(finding.reasoning)}")
    return lines


def _flat(text: str) -> str:
    """Keep a reply's line breaks and control codes from posing as part of the message."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
