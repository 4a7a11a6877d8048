"""Putting a question whose wording may first have to be masked."""

import asyncio
from typing import Protocol, TypeVar

from gate.core.errors import NotJudgedError
from gate.core.verdict import NotJudged
from gate.judge.asker import Asker
from gate.llm.model import Request
from gate.privacy.redaction import redact

T_co = TypeVar("T_co", covariant=True)


class Askable(Protocol[T_co]):
    def request(self) -> Request:
        """May block on the masker, and raise MaskingError."""

    def read(self, text: str) -> T_co:
        """Raise UnusableReplyError for a reply that does not answer the request."""


async def put(asker: Asker, question: Askable[T_co]) -> T_co | NotJudged:
    try:
        request = await asyncio.to_thread(question.request) if asker.mask_pii else question.request()
    except NotJudgedError as error:
        return NotJudged(redact(str(error)))
    return await asker.ask(request, question.read)
