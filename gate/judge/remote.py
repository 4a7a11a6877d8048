"""The judge behind a chat model."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from gate.core.case import Case, Span
from gate.core.digest import digest
from gate.core.policy import COVERAGE, Rule
from gate.core.verdict import NotJudged, Uncovered, Verdict
from gate.judge.asker import Answers, Asker, TooLong
from gate.judge.prompt import BLOCK_RULE, source
from gate.judge.protocol import Answer, Brief
from gate.judge.qualification import Unqualified, qualify
from gate.judge.question import TEMPLATE, Question
from gate.judge.questions import put
from gate.judge.view import View
from gate.judge.votes import majority

#: Keeps a reply within the output limit of small models. A longer policy takes several calls.
RULES_A_CALL = 30


class RemoteJudge:
    def __init__(self, asker: Asker) -> None:
        self.asker = asker
        self._prompt = digest(source(TEMPLATE), BLOCK_RULE)
        self._qualified: dict[tuple[Rule, str | None], NotJudged | None] = {}

    @property
    def name(self) -> str:
        return self.asker.model.name

    async def judge(self, case: Case, rules: Sequence[Rule], brief: Brief) -> Answer:
        examined = [rule for rule in rules if rule.examples.complies or rule.examples.violates]
        causes = await asyncio.gather(*(self._why_unqualified(rule, brief) for rule in examined))
        barred = {rule.id: cause for rule, cause in zip(examined, causes, strict=True) if cause}
        answer = await self._answer(case, [rule for rule in rules if rule.id not in barred], brief)
        return replace(answer, verdicts={**answer.verdicts, **barred})

    async def _why_unqualified(self, rule: Rule, brief: Brief) -> NotJudged | None:
        async def verdict_on(example: Case) -> Verdict | NotJudged:
            return (await self._answer(example, [rule], replace(brief, coverage_of=None))).verdicts[rule.id]

        if (rule, brief.guidance) not in self._qualified:
            cause = await qualify(rule, verdict_on)
            if cause and not isinstance(cause, Unqualified):
                # A dry run has no answers, and still has to count the calls that would follow.
                return None if self.asker.session.dry_run else cause
            self._qualified[rule, brief.guidance] = cause
        return self._qualified[rule, brief.guidance]

    async def _answer(self, case: Case, rules: Sequence[Rule], brief: Brief) -> Answer:
        prefix = self.asker.key(self._prompt, brief.guidance, brief.sequential, case.digest)
        keys = {rule.id: prefix + _fingerprint(rule.wording) for rule in rules}
        if brief.coverage_of is not None:
            keys[COVERAGE] = prefix + _fingerprint(frozenset(rule.statement for rule in brief.coverage_of))
        items = {key: item for item, key in keys.items()}

        async def compute(missing: Sequence[str]) -> Answers:
            answers = await self._vote(case, [items[key] for key in missing], rules, brief)
            return {keys[item]: answer for item, answer in answers.items()}

        stored = await self.asker.recall(list(items), compute, batch=1 if brief.sequential else RULES_A_CALL)
        verdicts = {rule.id: _verdict(stored[keys[rule.id]]) for rule in rules}
        if COVERAGE not in keys:
            return Answer(verdicts)
        if isinstance(coverage := stored[keys[COVERAGE]], NotJudged):
            return Answer(verdicts, coverage)
        return Answer(verdicts, tuple(_uncovered(action) for action in coverage[0]), coverage[1])

    async def _vote(self, case: Case, items: Sequence[str], rules: Sequence[Rule], brief: Brief) -> Answers:
        view = await self.asker.view(case)
        if isinstance(view, NotJudged):
            return dict.fromkeys(items, view)
        votes = await majority(items, lambda part: self._ask(view, part, rules, brief), _objects, self.asker.votes)
        return {
            item: vote if isinstance(vote, NotJudged) else (vote.answer, vote.split) for item, vote in votes.items()
        }

    async def _ask(self, view: View, items: Sequence[str], rules: Sequence[Rule], brief: Brief) -> Mapping[str, Any]:
        question = Question(view, [rule for rule in rules if rule.id in items], brief, coverage=COVERAGE in items)
        answers = await put(self.asker, question)
        if not isinstance(answers, NotJudged):
            return answers
        if isinstance(answers, TooLong) and (half := len(items) // 2):
            first = await self._ask(view, items[:half], rules, brief)
            # If not even one rule fits beside the case, it is the case that is too long.
            if not all(isinstance(answer, TooLong) for answer in first.values()):
                return {**first, **await self._ask(view, items[half:], rules, brief)}
        return dict.fromkeys(items, answers)


@lru_cache(maxsize=4096)
def _fingerprint(wording: tuple[str | None, ...] | frozenset[str]) -> str:
    return digest({COVERAGE: sorted(wording)} if isinstance(wording, frozenset) else wording)[:20]


def _objects(answer: Any) -> bool:
    return bool(answer) if isinstance(answer, list) else answer["state"] == "violated"


def _span(entry: Mapping[str, Any]) -> Span | None:
    return Span(*entry["span"]) if entry.get("span") else None


def _verdict(stored: Any) -> Verdict | NotJudged:
    if isinstance(stored, NotJudged):
        return stored
    entry, split = stored
    return Verdict(
        entry["state"], entry["score"], entry["reasoning"], _span(entry), entry.get("unquoted", False), split
    )


def _uncovered(entry: Mapping[str, Any]) -> Uncovered:
    return Uncovered(entry["description"], entry["severity"], entry["reasoning"], _span(entry))
