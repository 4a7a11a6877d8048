"""Judges one case for a caller who wants a whole answer or an error."""

from collections.abc import Iterable

from gate.api import runtime
from gate.api.models import ModelChoice
from gate.authoring.explanation import explain
from gate.core.assessment import Assessment
from gate.core.case import Case
from gate.core.errors import NotJudgedError
from gate.core.finding import Finding
from gate.core.suite import Standard
from gate.evaluators.dispatch import assess


async def assessed(
    case: Case, standard: Standard, model: ModelChoice, *, mask_pii: bool = False, votes: int = 1
) -> Assessment:
    """Raise NotJudgedError unless every item was judged. Runs under `runtime.wait` or `runtime.submit`."""
    assessment = await assess(case, standard, runtime.models.get().judge(model, votes=votes, mask_pii=mask_pii))
    require_judged(assessment.findings)
    return assessment


def require_judged(findings: Iterable[Finding]) -> None:
    if unjudged := [finding for finding in findings if finding.kind == "not_judged"]:
        raise NotJudgedError(explain(unjudged))
