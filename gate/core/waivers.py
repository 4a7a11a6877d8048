"""Waivers: which finding each excuses, and the one that a report offers."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta

from gate.core.config import Waiver
from gate.core.finding import Finding

_OFFERED_DAYS = 30


class Waivers:
    def __init__(self, waivers: Iterable[Waiver], today: date) -> None:
        self._today = today
        self._unused = dict.fromkeys(waivers)
        self._by_case: dict[str, list[Waiver]] = defaultdict(list)
        for waiver in self._unused:
            self._by_case[waiver.case].append(waiver)

    def mark(self, finding: Finding) -> Finding:
        matching = [waiver for waiver in self._by_case.get(finding.case, ()) if _names(waiver, finding)]
        if not matching:
            return finding
        for waiver in matching:
            self._unused.pop(waiver, None)
        latest = max(matching, key=lambda waiver: waiver.expires)
        if latest.expires < self._today:
            return replace(finding, waiver=f"The waiver of {latest.owner} expired on {latest.expires}: {latest.reason}")
        note = f"Waived by {latest.owner} until {latest.expires}: {latest.reason}"
        return replace(finding, status="waived", waiver=note)

    def unused(self) -> tuple[str, ...]:
        """Describe the waivers that have matched no finding."""
        return tuple(map(describe, self._unused))


def _names(waiver: Waiver, finding: Finding) -> bool:
    return (
        waiver.rule in (None, finding.rule)
        and (waiver.quote is None or " ".join(waiver.quote.split()) in (finding.subject, _flat(finding.quote)))
        # A quote alone names an action or a claim, not every rule that the same words break.
        and (waiver.rule is not None or finding.subject is not None)
        and waiver.suite in (None, finding.suite)
        and waiver.digest in (None, finding.reply_digest)
        and waiver.kind in (None, finding.kind)
    )


def _flat(text: str | None) -> str | None:
    return text and " ".join(text.split())


def describe(waiver: Waiver) -> str:
    named = waiver.rule or f'"{waiver.quote}"'
    return f"{named} on {waiver.case} ({waiver.owner}, until {waiver.expires})"


def offer(finding: Finding, today: date) -> dict[str, str]:
    """Return the narrowest waiver for a finding. Its reason and owner are empty, and invalid until filled in."""
    named = {
        "suite": finding.suite,
        "case": finding.case,
        "rule": finding.rule,
        "quote": finding.subject,
        # Excusing an outage must not excuse the violation that a later run finds.
        "kind": finding.kind if finding.kind == "not_judged" else None,
        "digest": finding.reply_digest,
    }
    expires = today + timedelta(days=_OFFERED_DAYS)
    return {key: value for key, value in named.items() if value} | {"reason": "", "owner": "", "expires": str(expires)}
