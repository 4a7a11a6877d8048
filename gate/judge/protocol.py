"""What every judge offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from gate.core.case import Case
from gate.core.policy import Rule
from gate.core.verdict import NotJudged, Uncovered, Verdict


@dataclass(frozen=True)
class Brief:
    """How a suite wants its cases judged."""

    guidance: str | None = None
    sequential: bool = False
    #: The whole policy, when coverage is wanted.
    coverage_of: tuple[Rule, ...] | None = None


@dataclass(frozen=True)
class Answer:
    #: One entry for each rule that was asked, by id.
    verdicts: Mapping[str, Verdict | NotJudged]
    #: None when coverage was not asked for.
    uncovered: tuple[Uncovered, ...] | NotJudged | None = None
    #: Such as "2 of 3", when the votes on whether there is any were not unanimous.
    uncovered_split: str | None = None


class Judge(Protocol):
    @property
    def name(self) -> str:
        """The model, as reports name it."""

    async def judge(self, case: Case, rules: Sequence[Rule], brief: Brief) -> Answer:
        """Decide the rules for which this judge qualifies. A failure is a NotJudged, never an exception."""
