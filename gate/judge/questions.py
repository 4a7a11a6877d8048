"""What questions to a chat model share: the keys of a reply, and masking before they are put."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any, Protocol, TypeVar

from gate.core.errors import NotJudgedError
from gate.core.verdict import NotJudged
from gate.judge.asker import Asker
from gate.llm.model import Request, UnusableReplyError
from gate.privacy.redaction import redact

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

# Anthropic refuses any other property name in a schema.
_PLAIN_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")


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


def keyed(by_id: Mapping[str, T], noun: str) -> dict[str, T]:
    """Key items as the reply is to: by id, or by number if any id is unfit for a schema."""
    plain = all(map(_PLAIN_KEY.fullmatch, by_id))
    return {id if plain else f"{noun}_{number}": item for number, (id, item) in enumerate(by_id.items(), 1)}


def entry(reply: Mapping[str, Any], part: str, key: str) -> object:
    if not isinstance(reply.get(part), dict) or key not in reply[part]:
        raise UnusableReplyError(f'The reply has no verdict for {key} under "{part}".')
    return reply[part][key]
