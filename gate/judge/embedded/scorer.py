"""Asks the model about a case, and returns its log-odds."""

from dataclasses import dataclass

from gate.core.case import Case
from gate.judge.embedded import prompts
from gate.judge.embedded.line import PRESENT_FROM, Band
from gate.judge.embedded.passages import passages_of
from gate.judge.embedded.reader import Reader


@dataclass(frozen=True)
class Scorer:
    """Scores cases on one rule. A higher score is more likely a violation."""

    reader: Reader
    rule: str
    guidance: str
    pairs: tuple[prompts.Pair, ...]
    band: Band

    async def score(self, case: Case) -> float:
        return await self.reader.odds(prompts.violation(self.rule, self.pairs, case, self.guidance))


async def comes_up(reader: Reader, scope: str, case: Case) -> float:
    """Return the log-odds that a scope comes up, in the whole case or in any one passage."""
    odds = await reader.odds(prompts.scope(scope, case))
    passages = passages_of(case)
    for passage in passages if len(passages) > 1 else ():
        if odds < PRESENT_FROM:
            odds = max(odds, await reader.odds(prompts.scope(scope, passage.alone())))
    return odds
