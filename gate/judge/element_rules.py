"""A note's elements, judged as rules by a judge that knows only rules: the embedded one."""

import asyncio
import re
from collections.abc import Sequence

from gate.core.case import Case, Span, exchange
from gate.core.framework import Element
from gate.core.note_rating import NoteAnswer, Reading
from gate.core.policy import Example, Examples, Rule
from gate.core.sentences import sentences
from gate.core.verdict import NotJudged, Verdict
from gate.judge.protocol import Brief, Judge

_IS_A_DUTY = re.compile(r"(?:(?:the|each|every|a) \w+ )?(?:must|should)\b", re.IGNORECASE)
_NO_EVIDENCE = NotJudged(
    "The embedded judge could point to no sentence that records the element. Name a chat model with --model."
)


def as_rule(element: Element, complies: tuple[str, ...], violates: tuple[str, ...]) -> Rule:
    wording = element.description
    if not _IS_A_DUTY.match(wording):
        wording = f"Must record {wording if wording[:2].isupper() else wording[0].lower() + wording[1:]}"
    examples = Examples(
        complies=tuple(Example(output=text) for text in complies),
        violates=tuple(Example(output=text) for text in violates),
    )
    return Rule(id=element.id, description=wording, examples=examples)


async def read_note(judge: Judge, case: Case, elements: Sequence[Element], instruction: str | None) -> NoteAnswer:
    """Such a judge grades nothing, so no element is partial."""
    brief = Brief(instruction)
    rules = [
        as_rule(each, each.examples.complies or each.enough, each.examples.violates or each.not_enough)
        for each in elements
    ]
    verdicts = (await judge.judge(case, rules, brief)).verdicts
    readings = await asyncio.gather(*(_reading(judge, case, rule, verdicts[rule.id], brief) for rule in rules))
    return NoteAnswer({rule.id: reading for rule, reading in zip(rules, readings, strict=True)})


async def _reading(
    judge: Judge, case: Case, rule: Rule, verdict: Verdict | NotJudged, brief: Brief
) -> Reading | NotJudged:
    """An element is present only on evidence: the first sentence that meets it alone."""
    if isinstance(verdict, NotJudged):
        return verdict
    if verdict.state == "violated":
        return Reading("missing", 0.0, verdict.reasoning)
    for start, end in sentences(case.output):
        alone = (await judge.judge(exchange(case.output[start:end]), [rule], brief)).verdicts[rule.id]
        if isinstance(alone, Verdict) and alone.state == "complied":
            return Reading("present", 1.0, verdict.reasoning, Span(0, start, end))
    return _NO_EVIDENCE
