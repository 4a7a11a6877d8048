"""The three requests about a summary, and what counts as an answer to each.

Sentences, claims and topics are numbered here and the reply is keyed by those numbers, so a judge cannot pass
over one, and cannot reword the claim on which it rules.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from gate.core.fields import Strict, Text
from gate.core.sentences import sentences
from gate.core.summary_metrics import TOP_GRADE
from gate.judge.evidence import find
from gate.judge.grounds import passage
from gate.judge.prompt import block, obj, render, sections
from gate.judge.questions import entry
from gate.judge.reply import read_object, validated
from gate.judge.view import View
from gate.llm.model import Request, UnusableReplyError

TEMPLATES = OUTLINE, SUPPORT, REVIEW = "source_outline.j2", "summary_support.j2", "summary_review.j2"
#: The metrics that need something drawn from the source first, and what that is.
DRAWN = {"coverage": "claims", "topic_preservation": "topics"}
NO_CLAIMS = "The judge found no claims in the summary."

#: Extra guidance, by metric.
Instructions = Mapping[str, Sequence[str]]

#: For and against. Neither word holds the other, as "not supported" holds "supported".
_VERDICTS = {
    "coverage": ("carried", "omitted"),
    "topic_preservation": ("kept", "dropped"),
    "conciseness": ("informative", "padding"),
    "redundancy": ("new", "repeat"),
}
_STRING = {"type": "string"}
_CLAIM = obj(
    claim=_STRING,
    quote=_STRING,
    evidence=_STRING,
    reasoning=_STRING,
    verdict={**_STRING, "enum": ["supported", "unsupported"]},
)
_TOKENS_A_VERDICT = 50
_TOKENS_A_SENTENCE = 260
_CHARACTERS_A_TOKEN = 4
_GOOD_GRADE = TOP_GRADE - 1


class _Said(Strict, extra="ignore"):
    reasoning: str


class _SaidVerdict(_Said):
    verdict: str


class _SaidGrade(_Said):
    grade: Annotated[float, Field(ge=1, le=TOP_GRADE, strict=True)]


class _SaidClaim(_Said):
    claim: Text
    quote: str | None = None
    evidence: str | None = None
    verdict: Literal["supported", "unsupported"]


@dataclass(frozen=True, slots=True)
class Ruling:
    """On one claim, topic or sentence, or on the whole summary. Its text is the judge's, not yet redacted."""

    text: str
    holds: bool
    reasoning: str
    #: Offsets in the summary as the judge saw it.
    place: tuple[int, int] | None = None
    grade: float | None = None


#: By metric and number. A sentence can make several claims; any other item has one ruling.
Ballot = dict[tuple[str, str], list[Ruling]]


class OutlineQuestion:
    """What does the source say? The summary is not shown, so that one answer serves all its summaries."""

    def __init__(self, view: View, instructions: Instructions) -> None:
        self._view = view
        self._instructions = instructions
        self._source = view.case.context or ""
        self._parts = {metric: DRAWN[metric] for metric in instructions}

    def request(self) -> Request:
        guidance = [self._view.mask(text) for texts in self._instructions.values() for text in texts]
        system = render(OUTLINE, metrics=list(self._parts), parts=list(self._parts.values()), instructions=guidance)
        schema = obj(**{part: {"type": "array", "items": _STRING} for part in self._parts.values()})
        expected = 100 + len(self._source) // _CHARACTERS_A_TOKEN // 2 * ("coverage" in self._parts)
        return Request(system, (("user", block("document", self._source)),), schema, expected_tokens=expected)

    def read(self, text: str) -> dict[str, list[str]]:
        reply = read_object(text, next(iter(self._parts.values())), self._source)
        outline = {}
        for metric, part in self._parts.items():
            listed = validated(list[str], reply.get(part))
            outline[metric] = list(dict.fromkeys(filter(_has_words, map(str.strip, listed))))
            if not outline[metric]:
                raise UnusableReplyError(f"The judge found no {part} in the source.")
        return outline


class _AboutSummary:
    def __init__(self, view: View, instructions: Instructions) -> None:
        self._view = view
        self._instructions = instructions
        self._summary = view.case.output
        self._places = {f"s{number}": place for number, place in enumerate(sentences(self._summary), 1)}
        self._sentences = {key: self._summary[start:end] for key, (start, end) in self._places.items()}

    def _guidance(self, metric: str) -> list[str]:
        return [self._view.mask(text) for text in self._instructions[metric]]


class SupportQuestion(_AboutSummary):
    """Does the source support what each sentence claims?"""

    metric = "factual_consistency"

    @property
    def items(self) -> list[tuple[str, str]]:
        return [(self.metric, key) for key in self._sentences]

    def request(self) -> Request:
        return Request(
            render(SUPPORT, instructions=self._guidance(self.metric)),
            (("user", sections([("source", self._view.case.context or ""), *self._sentences.items()])),),
            obj(sentences=obj(**{key: {"type": "array", "items": _CLAIM} for key in self._sentences})),
            expected_tokens=_TOKENS_A_SENTENCE * len(self._sentences) + len(self._summary),
        )

    def read(self, text: str) -> Ballot:
        reply = read_object(text, "sentences", f"{self._view.case.context}\n{self._summary}")
        ballot: Ballot = {}
        for key in self._sentences:
            claims: dict[str, _SaidClaim] = {}
            for said in validated(list[_SaidClaim], entry(reply, "sentences", key)):
                if claims.setdefault(said.claim, said).verdict != said.verdict:
                    raise UnusableReplyError("The reply gives one claim two different verdicts.")
            ballot[self.metric, key] = [self._ruling(key, said) for said in claims.values()]
        if not any(ballot.values()):
            raise UnusableReplyError(NO_CLAIMS)
        return ballot

    def _ruling(self, key: str, said: _SaidClaim) -> Ruling:
        """A quote that is not in its sentence gives way to the whole sentence."""
        sentence, offset = self._sentences[key], self._places[key][0]
        quote = said.quote or ""
        start, end = (_has_words(quote) and find(quote, sentence)) or (0, len(sentence))
        holds, reasoning = said.verdict == "supported", said.reasoning
        # A weak judge says "the source states" of whatever the summary claims.
        if holds and not passage(said.evidence or "", self._view.case.context or ""):
            holds, reasoning = False, f"The judge gave no evidence that is in the source, though it said: {reasoning}"
        return Ruling(said.claim, holds, reasoning, (offset + start, offset + end))


class ReviewQuestion(_AboutSummary):
    """What does the summary keep of the source's outline, and how well is it written?"""

    def __init__(self, view: View, instructions: Instructions, outline: Mapping[str, Sequence[str]]) -> None:
        super().__init__(view, instructions)
        self._drawn = {
            metric: {f"{DRAWN[metric][0]}{number}": text for number, text in enumerate(texts, 1)}
            for metric, texts in outline.items()
        }
        later = dict(list(self._sentences.items())[1:])
        subjects = {**self._drawn, "conciseness": self._sentences, "redundancy": later, "coherence": {"": ""}}
        self._asked = {metric: subjects[metric] for metric in instructions if subjects[metric]}

    @property
    def items(self) -> list[tuple[str, str]]:
        return [(metric, key) for metric, subjects in self._asked.items() for key in subjects]

    def request(self) -> Request:
        drawn = [pair for subjects in self._drawn.values() for pair in subjects.items()]
        return Request(
            render(REVIEW, asked={metric: self._guidance(metric) for metric in self._asked}, drawn=bool(drawn)),
            (("user", sections([*drawn, *self._sentences.items()])),),
            obj(**{metric: self._schema(metric) for metric in self._asked}),
            expected_tokens=_TOKENS_A_VERDICT * (len(self.items) + 1),
        )

    def _schema(self, metric: str) -> dict[str, Any]:
        if metric == "coherence":
            return obj(reasoning=_STRING, grade={"type": "integer"})
        verdict = obj(reasoning=_STRING, verdict={**_STRING, "enum": list(_VERDICTS[metric])})
        return obj(**dict.fromkeys(self._asked[metric], verdict))

    def read(self, text: str) -> Ballot:
        reply = read_object(text, next(iter(self._asked)), self._summary)
        return {(metric, key): [self._ruling(reply, metric, key)] for metric, key in self.items}

    def _ruling(self, reply: Mapping[str, Any], metric: str, key: str) -> Ruling:
        if metric == "coherence":
            graded = validated(_SaidGrade, reply.get(metric))
            return Ruling("", graded.grade >= _GOOD_GRADE, graded.reasoning, grade=graded.grade)
        said = validated(_SaidVerdict, entry(reply, metric, key))
        good, bad = _VERDICTS[metric]
        if said.verdict not in (good, bad):
            raise UnusableReplyError(f'The reply gives a verdict on {metric} that is neither "{good}" nor "{bad}".')
        return Ruling(self._asked[metric][key], said.verdict == good, said.reasoning, self._places.get(key))


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)
