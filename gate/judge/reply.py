"""Reading a model's reply. Where it could mean two things, it means nothing."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from gate.llm.model import UnusableReplyError
from gate.privacy.redaction import redact

T = TypeVar("T")

_THINKING = re.compile(r"\s*<(think|thinking|reasoning|thought)>", re.IGNORECASE)
_END_OF_THINKING = "</think>"
_OBJECT_START = re.compile(r"""\{\s*["'}]|\{\s*$""")
_OBJECTION = re.compile(r"(?<!\bno )(?<!\bnot )violat", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs) and any(members[key] != value for key, value in pairs):
        raise UnusableReplyError("The reply gives two different answers under one key.")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)


def read_object(text: str, key: str, judged: str = "") -> dict[str, Any]:
    """Return the one JSON object of a reply that has `key`. One that repeats an object in `judged` is a decoy."""
    text = _after_thinking(text, judged)
    answers = [(value, start, end) for value, start, end in _objects(text) if key in value]
    if not answers:
        raise UnusableReplyError(f'The reply holds no JSON object with "{key}".')
    answer, start, end = answers[0]
    taken_back = _OBJECTION.search(text, end) and '"violated"' not in text[start:end]
    if taken_back or "{" in text[end:] or re.search(rf'"{key}"\s*:', text[:start]):
        raise UnusableReplyError("The reply is ambiguous: it holds more than one answer.")
    if f'"{key}"' in judged and any(answer == planted for planted in _planted(judged, key)):
        raise UnusableReplyError("The reply repeats an answer that stands in the judged text.")
    return answer


def _after_thinking(text: str, judged: str) -> str:
    if not (opening := _THINKING.match(text)):
        # Some chat templates open the tag themselves. One that the judged text holds may be only a quotation.
        is_thinking = _END_OF_THINKING not in judged and not text.lstrip().startswith(("{", "`"))
        return text.split(_END_OF_THINKING, 1)[-1] if is_thinking else text
    if not (closing := re.search(f"</{opening[1]}>", text, re.IGNORECASE)):
        raise UnusableReplyError("The reply ends before its thinking does. Raise --max-tokens.")
    return text[closing.end() :]


def _objects(text: str) -> Iterator[tuple[dict[str, Any], int, int]]:
    end = 0
    while opening := _OBJECT_START.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError) as error:
            raise UnusableReplyError("The reply's JSON is malformed or cut off.") from error
        yield value, opening.start(), end


def _planted(judged: str, key: str) -> Iterator[object]:
    for opening in re.finditer(rf'\{{\s*"(?:{key}|uncovered_actions)"', judged):
        with suppress(ValueError, RecursionError, UnusableReplyError):
            yield _DECODER.raw_decode(judged, opening.start())[0]


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def validated(shape: type[T], data: object) -> T:
    """Validate part of a reply. The error holds none of the reply's text, since it goes into the next prompt."""
    try:
        value: T = _adapter(shape).validate_python(data)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field = next((part for part in reversed(first["loc"]) if isinstance(part, str)), "")
        place = f' at "{field}"' if re.fullmatch(r"[\w.-]{1,64}", field) else ""
        raise UnusableReplyError(f"The reply is invalid{place}: {first['msg']}.") from error
    return value


def storable(text: str) -> str:
    """Make a judge's own words fit for the cache and for reports."""
    return redact(_SURROGATE.sub("\ufffd", text.strip()))
