"""SARIF 2.1.0, for code scanning."""

import re
from collections import defaultdict
from typing import Any

from gate.core.digest import digest
from gate.core.finding import Finding
from gate.core.result import Result, SuiteResult
from gate.reports import phrases
from gate.reports.headline import headline
from gate.reports.json_report import json_text
from gate.reports.links import uri
from gate.reports.outline import outline, wording
from gate.reports.plain import one_line, shortened, visible

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#: GitHub's limit for a rule's descriptions.
MOST_DESCRIPTION = 1024


def render_sarif(result: Result) -> str:
    suites = {suite.name: suite for suite in result.suites}
    rules = defaultdict(list)
    for finding in result.findings:
        rules[_rule_id(finding)].append(finding)
    unjudged = any(finding.kind == "not_judged" and finding.status != "waived" for finding in result.findings)
    notifications = [
        *({"level": "error", "message": _message(text)} for text in result.errors),
        *({"level": "note", "message": _message(text)} for text in outline(result).notes),
    ]
    run = {
        "tool": {
            "driver": {
                "name": "policyeval",
                "version": result.version,
                "rules": [_rule(rules[id], suites[rules[id][0].suite]) for id in sorted(rules)],
            }
        },
        "invocations": [
            {
                "executionSuccessful": not (unjudged or result.errors or result.outcome == "incomplete"),
                "exitCode": result.exit_code,
                "exitCodeDescription": headline(result),
                "toolExecutionNotifications": notifications,
            }
        ],
        "properties": {"outcome": result.outcome, "judge": result.judge.model, "commit": result.commit},
        "results": [_result(finding, suites[finding.suite], result.compared) for finding in result.findings],
    }
    return json_text({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _rule_id(finding: Finding) -> str:
    """Not being judged is a rule of its own, so that it never reads as a violation."""
    name = finding.rule if finding.kind in ("violation", "gap") else finding.kind
    return f"{finding.suite}/{name}"


def _rule(findings: list[Finding], suite: SuiteResult) -> dict[str, Any]:
    finding = findings[0]
    text = "An item has no verdict." if finding.kind == "not_judged" else wording(findings, suite.rules)
    description = _message(shortened(one_line(text) or phrases.subject(finding), MOST_DESCRIPTION // 2))
    return {
        "id": _rule_id(finding),
        "shortDescription": description,
        "fullDescription": description,
        "help": description,
    }


def _result(finding: Finding, suite: SuiteResult, compared: bool) -> dict[str, Any]:
    opening = f"Not judged: {finding.rule}" if finding.kind == "not_judged" else phrases.subject(finding)
    fingerprint = digest(*finding.key)
    entry: dict[str, Any] = {
        "ruleId": _rule_id(finding),
        "level": "error" if finding.blocking else "warning" if finding.status == "new" else "note",
        "message": _message(f"{opening} in {finding.case}\n{phrases.account(finding)}"),
        # GitHub reads only the second name. Neither changes when a case moves or the judge words things anew.
        "partialFingerprints": {"policyevalFinding/v1": fingerprint, "primaryLocationLineHash": fingerprint},
        "properties": {"suite": finding.suite, "case": finding.case, "kind": finding.kind, "status": finding.status},
    }
    # GitHub refuses a result with no place, so a case that stands in no file points at its policy.
    if file := finding.file or suite.source:
        region: dict[str, Any] = {"startLine": (finding.file and finding.line) or 1}
        if finding.quote:
            region["snippet"] = {"text": finding.quote}
        entry["locations"] = [{"physicalLocation": {"artifactLocation": {"uri": uri(file)}, "region": region}}]
    if finding.status == "waived":
        entry["suppressions"] = [{"kind": "external", "status": "accepted", "justification": finding.waiver or ""}]
    elif compared:
        entry["baselineState"] = "new" if finding.status == "new" else "unchanged"
    return entry


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, brackets make a link and braces a placeholder."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", visible(text)).replace("{", "{{").replace("}", "}}")}
