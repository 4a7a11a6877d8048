"""A note's elements, judged as rules by a judge that knows only rules: the embedded one."""

import re
from collections.abc import Sequence
from functools import lru_cache

from gate.core.case import Case
from gate.core.framework import Element
from gate.core.note_rating import NoteAnswer
from gate.core.policy import Example, Examples, Rule
from gate.judge.protocol import Judge

_IS_A_DUTY = re.compile(r"(?:(?:the|each|every|a) \w+ )?(?:must|should)\b", re.IGNORECASE)


@lru_cache(maxsize=1024)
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
    raise NotImplementedError
