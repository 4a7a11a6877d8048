"""A note's elements, judged by a chat model in one call."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from functools import cache
from typing import Any

from gate.core.case import Case, Span
from gate.core.digest import digest
from gate.core.framework import Element, PassPolicy
from gate.core.note_rating import NoteAnswer, Reading
from gate.core.verdict import NotJudged, Verdict
from gate.judge.asker import Asker
from gate.judge.element_question import TEMPLATE, ElementQuestion
from gate.judge.element_rules import as_rule
from gate.judge.excerpts import Excerpts
from gate.judge.prompt import BLOCK_RULE, source
from gate.judge.qualification import Unqualified, qualify
from gate.judge.questions import put
from gate.judge.votes import Vote, majority

#: What calls for another vote cannot depend on the suite's pass policy, or changing that would ask anew.
_DOUBTFUL_BELOW = PassPolicy.model_fields["required_pass_threshold"].default


async def read_note(asker: Asker, case: Case, elements: Sequence[Element], instruction: str | None) -> NoteAnswer:
    """Decide the elements for which the model qualifies."""
    examined = [element for element in elements if element.examples.complies or element.examples.violates]
    causes = await asyncio.gather(*(_why_unqualified(asker, element, instruction) for element in examined))
    barred = {element.id: cause for element, cause in zip(examined, causes, strict=True) if cause}
    allowed = [element for element in elements if element.id not in barred]
    answer = await _answer(asker, case, allowed, instruction) if allowed else NoteAnswer({})
    return NoteAnswer({**answer.readings, **barred}, answer.narrative)


async def _why_unqualified(asker: Asker, element: Element, instruction: str | None) -> NotJudged | None:
    async def verdict_on(example: Case) -> Verdict | NotJudged:
        reading = (await _answer(asker, example, [element], instruction)).readings[element.id]
        if isinstance(reading, NotJudged):
            return reading
        return Verdict("complied" if reading.status == "present" else "violated", reading.score, reading.reasoning)

    cause = await qualify(as_rule(element, element.examples.complies, element.examples.violates), verdict_on)
    # A dry run has no answers, and still has to count the calls that would follow.
    return None if asker.session.dry_run and not isinstance(cause, Unqualified) else cause


@cache
def _prompt_digest() -> str:
    return digest(source(TEMPLATE), BLOCK_RULE)


async def _answer(asker: Asker, case: Case, elements: Sequence[Element], instruction: str | None) -> NoteAnswer:
    key = (_prompt_digest(), instruction, case.digest, [element.wording for element in elements])
    stored = await asker.remembered(key, lambda: _vote(asker, case, elements, instruction))
    if isinstance(stored, NotJudged):
        return NoteAnswer({element.id: stored for element in elements})
    excerpts = Excerpts(case.output)
    readings = {element.id: _reading(stored["elements"][element.id], excerpts) for element in elements}
    return NoteAnswer(readings, excerpts.shown(stored["narrative"]))


async def _vote(asker: Asker, case: Case, elements: Sequence[Element], instruction: str | None) -> Any:
    view = await asker.view(case)
    if isinstance(view, NotJudged):
        return view
    narratives = []

    async def ballot(ids: Sequence[str]) -> Mapping[str, Reading | NotJudged]:
        reply = await put(asker, ElementQuestion(view, [each for each in elements if each.id in ids], instruction))
        if isinstance(reply, NotJudged):
            return dict.fromkeys(ids, reply)
        narratives.append(reply.narrative)
        return reply.readings

    excerpts = Excerpts(case.output)
    entries = {}
    for id, vote in (await majority([element.id for element in elements], ballot, _objects, asker.votes)).items():
        if isinstance(vote, NotJudged):
            return vote
        entries[id] = _entry(vote, excerpts)
    return {"elements": entries, "narrative": excerpts.pack(narratives[0])}


def _objects(reading: Reading) -> bool:
    return reading.status != "present" or reading.score < _DOUBTFUL_BELOW


def _entry(vote: Vote[Reading], excerpts: Excerpts) -> dict[str, Any]:
    reading = vote.answer
    return {
        "status": reading.status,
        "score": reading.score,
        "reasoning": excerpts.pack(reading.reasoning),
        "span": reading.span and astuple(reading.span),
        "suggestions": [excerpts.pack(suggestion) for suggestion in reading.suggestions],
        "unquoted": reading.unquoted,
        "split": vote.split,
    }


def _reading(entry: Mapping[str, Any], excerpts: Excerpts) -> Reading:
    return Reading(
        entry["status"],
        entry["score"],
        excerpts.shown(entry["reasoning"]),
        entry["span"] and Span(*entry["span"]),
        tuple(map(excerpts.shown, entry["suggestions"])),
        entry["unquoted"],
        entry["split"],
    )
