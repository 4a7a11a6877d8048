"""Hands a case to the evaluator for its kind of suite."""

from gate.core.assessment import Assessment
from gate.core.case import Case
from gate.core.policy import WHOLE_CASE
from gate.core.result import CaseResult
from gate.core.suite import NoteStandard, RuleStandard, Standard
from gate.evaluators import rules
from gate.evaluators.findings import not_judged
from gate.judge.protocol import Judge


async def assess(case: Case, standard: Standard, judge: Judge) -> Assessment:
    if cause := case.why_unjudgeable:
        return unassessed(case, cause)
    if isinstance(standard, RuleStandard):
        return await rules.assess(case, standard, judge)
    if isinstance(standard, NoteStandard):
        from gate.evaluators import notes

        return await notes.assess(case, standard, judge)
    from gate.evaluators import summaries

    return await summaries.assess(case, standard, judge)


def unassessed(case: Case, cause: str) -> Assessment:
    return Assessment(case, CaseResult(id=case.id), (not_judged(case, WHOLE_CASE, cause),), lambda _: ())
