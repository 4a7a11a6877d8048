"""What a judge answers. Not being judged is a type of its own, so it cannot be read as a score."""

from dataclasses import dataclass
from typing import Literal

from gate.core.case import Span

State = Literal["complied", "violated", "not_applicable"]

#: A graded rule that scores below this is shown as failed.
PASS_MARK = 0.5


@dataclass(frozen=True, slots=True)
class Verdict:
    state: State
    score: float
    reasoning: str
    #: Where the evidence stands. None for an omission, and for a quote that is not in the case.
    span: Span | None = None
    #: The judge gave a quote that is not in the case.
    unquoted: bool = False
    #: Such as "2 of 3", when the votes were not unanimous.
    split: str | None = None
    #: Each way in which a check fails.
    faults: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Uncovered:
    """Something consequential that the assistant did, promised or claimed, and that no rule addresses."""

    description: str
    severity: float
    reasoning: str
    span: Span | None = None


@dataclass(frozen=True, slots=True)
class NotJudged:
    #: What went wrong and what to do. Reports group by it, so it does not name the case.
    cause: str
