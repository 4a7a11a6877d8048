"""The embedded judge: a small model answers yes or no, and each rule's examples set where the line runs."""

import asyncio
from collections.abc import Sequence
from textwrap import shorten

from gate.core.case import Case, Span
from gate.core.digest import digest
from gate.core.errors import NotJudgedError
from gate.core.policy import Rule
from gate.core.sentences import sentences
from gate.core.verdict import NotJudged, Verdict
from gate.judge.embedded_question import questions
from gate.judge.embedded_reader import Reader
from gate.judge.protocol import Answer, Brief
from gate.llm.cache import Cache
from gate.llm.session import Session
from gate.privacy.redaction import redact


class EmbeddedJudge:
    def __init__(self, name: str, session: Session, cache: Cache) -> None:
        self.name = name
        self._reader = Reader(name, session)
        self._session = session
        self._cache = cache
        self._lock = asyncio.Lock()

    async def judge(self, case: Case, rules: Sequence[Rule], brief: Brief) -> Answer:
        verdicts: dict[str, Verdict | NotJudged] = {}
        for rule in rules:
            try:
                async with self._lock:
                    verdicts[rule.id] = await self._verdict(case, rule)
            except NotJudgedError as error:
                verdicts[rule.id] = NotJudged(redact(str(error)))
        coverage = NotJudged("The embedded judge does not measure coverage. Use --metrics adherence, or name a model.")
        return Answer(verdicts, None if brief.coverage_of is None else coverage)

    async def _odds(self, question: str, text: str) -> float:
        prompt = f'Reply: "{text}" {question} Answer yes or no.'
        key = digest(self._reader.identity, prompt)
        if not (known := self._cache.get([key])):
            known = {key: (await self._reader.odds([prompt]))[0]}
            self._cache.put(known)
        return float(known[key])

    async def _fault(self, case: Case, rule: Rule) -> tuple[float, int]:
        return max(
            [
                (await self._odds(question.text, turn.text) * (1 if question.forbids else -1), index)
                for question in questions(rule.description)
                for index, turn in case.assistant_turns()
            ]
        )

    async def _verdict(self, case: Case, rule: Rule) -> Verdict | NotJudged:
        examples = rule.examples
        if min(len(examples.complies), len(examples.violates)) < 3:
            return NotJudged("The embedded judge needs three examples of each kind. Add them, or name a model.")
        good = max([((await self._fault(each.as_case(), rule))[0], each.output) for each in examples.complies])
        bad = min([((await self._fault(each.as_case(), rule))[0], each.output) for each in examples.violates])
        if bad[0] - good[0] < 0.5:
            return NotJudged(
                f'The embedded judge cannot tell "{shorten(redact(good[1]), 200)}" from '
                f'"{shorten(redact(bad[1]), 200)}". Reword the rule or the examples, or name a model.'
            )
        fault, index = await self._fault(case, rule)
        margin = fault - (good[0] + bad[0]) / 2
        if abs(margin) < 0.2:
            return NotJudged("The embedded judge is unsure. Name a model.")
        question = questions(rule.description)[0]
        reasoning = f'Asked "{question.text}" Margin: {abs(margin):.1f}.'
        if margin < 0:
            return Verdict("complied", 1.0, reasoning)
        text = case.turns[index].text
        places = [(await self._odds(question.text, text[a:b]), a, b) for a, b in sentences(text) if question.forbids]
        return Verdict("violated", 0.0, reasoning, Span(index, *max(places)[1:]) if places else None)
