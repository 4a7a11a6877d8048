"""One request about a note: its prompt, its schema, and what counts as an answer to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from pydantic import Field

from gate.core.case import Span
from gate.core.fields import Strict
from gate.core.framework import Element
from gate.core.note_rating import Presence, Reading
from gate.judge.grounds import passage
from gate.judge.prompt import block, obj, render
from gate.judge.questions import entry, keyed
from gate.judge.reply import read_object, validated
from gate.judge.view import View
from gate.llm.model import Request, UnusableReplyError

TEMPLATE = "elements.j2"

_TOKENS_AN_ELEMENT = 150
_TOKENS_FOR_NARRATIVE = 120
_MOST_SUGGESTIONS = 3
_STRING = {"type": "string"}
_READING = obj(
    reasoning=_STRING,
    evidence=_STRING,
    status={"type": "string", "enum": list(get_args(Presence))},
    score={"type": "number"},
    suggestions={"type": "array", "items": _STRING},
)


class _Said(Strict, extra="ignore"):
    reasoning: str
    evidence: str | None = None
    status: Presence
    score: Annotated[float, Field(ge=0, le=1, strict=True)]
    suggestions: tuple[str, ...] | None = None


@dataclass(frozen=True)
class NoteReply:
    """Its prose is the judge's, not yet redacted."""

    readings: dict[str, Reading]
    narrative: str


class ElementQuestion:
    def __init__(self, view: View, elements: Sequence[Element], instruction: str | None) -> None:
        self._view = view
        self._instruction = instruction
        self._elements = keyed({element.id: element for element in elements}, "element")

    def request(self) -> Request:
        system = render(
            TEMPLATE,
            elements=[self._worded(key, element) for key, element in self._elements.items()],
            instruction=self._instruction and self._view.mask(self._instruction),
        )
        return Request(
            system,
            (("user", block("note", self._view.case.output)),),
            obj(elements=obj(**dict.fromkeys(self._elements, _READING)), summary=_STRING),
            expected_tokens=_TOKENS_AN_ELEMENT * len(self._elements) + _TOKENS_FOR_NARRATIVE,
        )

    def _worded(self, key: str, element: Element) -> dict[str, Any]:
        # A firm's examples tend to come from real notes, so they are masked like one.
        mask = self._view.mask
        aids = {
            "Guidance": [element.guidance] if element.guidance else [],
            "Needed": element.discriminating_criteria.required_specificity,
            "From other notes, enough": element.enough,
            "From other notes, not enough": element.not_enough,
        }
        masked = [(label, [mask(text) for text in texts]) for label, texts in aids.items()]
        return {"key": key, "description": mask(element.description), "aids": masked}

    def read(self, text: str) -> NoteReply:
        reply = read_object(text, "elements", self._view.case.output)
        readings = {
            element.id: self._reading(validated(_Said, entry(reply, "elements", key)))
            for key, element in self._elements.items()
        }
        if not isinstance(reply.get("summary"), str):
            raise UnusableReplyError("The reply has no summary.")
        return NoteReply(readings, reply["summary"])

    def _reading(self, said: _Said) -> Reading:
        suggestions = tuple(filter(str.strip, said.suggestions or ()))[:_MOST_SUGGESTIONS]
        if said.status == "missing":
            return Reading("missing", said.score, said.reasoning, suggestions=suggestions)
        if not (place := passage(said.evidence or "", self._view.case.output)):
            return Reading("missing", 0.0, said.reasoning, suggestions=suggestions, unquoted=True)
        span = self._view.original(Span(0, *place))
        return Reading(said.status, said.score, said.reasoning, span, suggestions if said.status == "partial" else ())
