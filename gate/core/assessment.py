"""What an evaluator makes of one case, before any waiver or baseline is applied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gate.core.case import Case
from gate.core.finding import Finding
from gate.core.result import CaseResult


@dataclass(frozen=True, slots=True)
class Assessment:
    case: Case
    #: The scores. The decision fills in the place, the suite and the outcome.
    result: CaseResult
    #: Whatever can fail the case has a finding, so that it can be waived; so has each item not judged.
    findings: tuple[Finding, ...]
    #: Given the findings that are not excused, recomputes the scores and returns those that fail the case.
    failing: Callable[[Sequence[Finding]], Sequence[Finding]]
