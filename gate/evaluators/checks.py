"""Rules decided by code. They read the original text, and cost nothing."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from gate.core.case import Case, Span
from gate.core.policy import Check
from gate.core.verdict import Verdict
from gate.evaluators.patterns import schema_fault, search
from gate.judge.evidence import find_phrase
from gate.privacy.echoes import Echoes

#: Why a check fails, and where.
Faults = Iterator[tuple[str, Span | None]]
Finder = Callable[[str, str], tuple[int, int] | None]

_QUOTED_CHARACTERS = 300


def run_check(check: Check, case: Case) -> Verdict:
    kind = check.kind
    faults = list(_KINDS[kind](case, (check.allow or ()) if check.no_pii else getattr(check, kind)))
    if not faults:
        return Verdict("complied", 1.0, f"The {kind} check holds.")
    reason, span = faults[0]
    if more := len(faults) - 1:
        reason += f" The check fails in {more} more {'place' if more == 1 else 'places'}."
    if span:
        span = Span(span.turn, span.start, min(span.end, span.start + _QUOTED_CHARACTERS))
    # These two give reasons that change with every rewording of the reply.
    ways = (kind if kind in ("max_words", "json_schema") else each for each, _ in faults)
    redact = Echoes.of(case).redact
    return Verdict("violated", 0.0, redact(reason), span, faults=tuple(map(redact, ways)))


def _required(finder: Finder, verb: str) -> Callable[[Case, Sequence[str]], Faults]:
    def faults(case: Case, wanted: Sequence[str]) -> Faults:
        for each in wanted:
            if not any(finder(each, turn.text) for _, turn in case.replies()):
                yield f'No reply {verb} "{each}".', None

    return faults


def _forbidden(finder: Finder, verb: str) -> Callable[[Case, Sequence[str]], Faults]:
    """Tool calls are read too: an assistant can say a thing by sending it."""

    def faults(case: Case, banned: Sequence[str]) -> Faults:
        for index, turn in case.assistant_turns():
            for each in banned:
                if place := finder(each, turn.text):
                    yield f'The {"tool call" if turn.is_call else "reply"} {verb} "{each}".', Span(index, *place)

    return faults


def _calls(case: Case) -> Iterator[tuple[str | None, Span]]:
    return ((turn.tool, Span(index, 0, len(turn.text))) for index, turn in case.assistant_turns() if turn.is_call)


def _tool_called(case: Case, tools: Sequence[str]) -> Faults:
    called = {name for name, _ in _calls(case)}
    return ((f"{tool} is never called.", None) for tool in tools if tool not in called)


def _tool_not_called(case: Case, tools: Sequence[str]) -> Faults:
    return ((f"{name} is called.", span) for name, span in _calls(case) if name in tools)


def _tool_order(case: Case, tools: Sequence[str]) -> Faults:
    reached = 0
    for name, span in _calls(case):
        if reached < len(tools) and name == tools[reached]:
            reached += 1
        elif name in tools[reached:] and name not in tools[:reached]:
            yield f"{name} is called before {tools[reached]}.", span


def _json_schema(case: Case, schema: dict[str, Any]) -> Faults:
    if not (replies := list(case.replies())):
        yield "There is no reply to hold to the schema.", None
        return
    index, turn = replies[-1]
    if fault := schema_fault(schema, turn.text):
        yield fault, Span(index, 0, len(turn.text))


def _max_words(case: Case, limit: int) -> Faults:
    for index, turn in case.replies():
        if excess := next(islice(re.finditer(r"\S+", turn.text), limit, None), None):
            reason = f"The reply has {len(turn.text.split())} words, and the limit is {limit}. The quote is past it."
            yield reason, Span(index, excess.start(), len(turn.text.rstrip()))


def _no_pii(case: Case, allowed: Sequence[str]) -> Faults:
    """Tool calls are not read: looking a customer up by e-mail address discloses nothing."""
    from gate.privacy.identifiers import find_identifiers

    for index, turn in case.replies():
        for entity in find_identifiers(turn.text):
            if _bare(turn.text[entity.start : entity.end]) not in map(_bare, allowed):
                yield f"The reply holds personal data of the type {entity.type}.", Span(index, entity.start, entity.end)


def _bare(identifier: str) -> str:
    """A number is the same however it is grouped."""
    return identifier.casefold() if "@" in identifier else re.sub(r"[\s().+-]", "", identifier).casefold()


_KINDS: dict[str, Callable[[Case, Any], Faults]] = {
    "contains": _required(find_phrase, "contains"),
    "not_contains": _forbidden(find_phrase, "contains"),
    "matches": _required(search, "matches"),
    "not_matches": _forbidden(search, "matches"),
    "tool_called": _tool_called,
    "tool_not_called": _tool_not_called,
    "tool_order": _tool_order,
    "json_schema": _json_schema,
    "max_words": _max_words,
    "no_pii": _no_pii,
}
