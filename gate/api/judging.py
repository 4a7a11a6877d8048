"""Judges one case for a caller who wants a whole answer or an error."""

from collections.abc import Iterable

from gate.api import runtime
from gate.api.models import ModelChoice
from gate.core.assessment import Assessment
from gate.core.case import Case
from gate.core.errors import NotJudgedError
from gate.core.finding import Finding
from gate.core.suite import Standard
from gate.evaluators.dispatch import assess
from gate.privacy.redaction import redact


async def assessed(
    case: Case, standard: Standard, model: ModelChoice, *, mask_pii: bool = False, votes: int = 1
) -> Assessment:
    """Raise NotJudgedError unless every item was judged. Runs under `runtime.wait` or `runtime.submit`."""
    assessment = await assess(case, standard, runtime.models.get().judge(model, votes=votes, mask_pii=mask_pii))
    require_judged(assessment.findings)
    return assessment


def require_judged(findings: Iterable[Finding]) -> None:
    rules_by_cause: dict[str, list[str]] = {}
    for finding in findings:
        if finding.kind == "not_judged":
            rules_by_cause.setdefault(finding.reasoning, []).append(str(finding.rule))
    if rules_by_cause:
        lines = (f"Not judged: {', '.join(rules)}. {cause}" for cause, rules in rules_by_cause.items())
        raise NotJudgedError(redact("\n".join(lines)))
