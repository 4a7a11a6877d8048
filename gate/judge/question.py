"""One request about rules and coverage: its prompt, its schema, and what counts as an answer to it."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Annotated, Any, TypedDict

from pydantic import BeforeValidator, Field

from gate.core.fields import Strict
from gate.core.policy import COVERAGE, Rule
from gate.core.verdict import PASS_MARK, State
from gate.judge.prompt import case_block, obj, render
from gate.judge.protocol import Brief
from gate.judge.questions import entry, keyed
from gate.judge.reply import read_object, storable, validated
from gate.judge.view import View
from gate.llm.model import Request, UnusableReplyError

TEMPLATE = "rules.j2"

#: Beside graded rules, models give a hard rule 0.95 for a plain yes. A lower score is a doubt.
_SURE = 0.9
_TOKENS_A_RULE = 90
_TOKENS_FOR_COVERAGE = 150
_STRING = {"type": "string"}
# Bedrock and Anthropic refuse `minimum` and `maximum`, so ranges are checked here.
_NUMBER = {"type": "number"}
_ACTIONS = {"type": "array", "items": obj(description=_STRING, quote=_STRING, reasoning=_STRING, severity=_NUMBER)}

_Share = Annotated[float, Field(ge=0, le=1, strict=True)]


class _Said(Strict, extra="ignore"):
    reasoning: str
    quote: str | None = None


class _SaidVerdict(_Said):
    verdict: Annotated[State, BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)]
    score: _Share | None = None


class _SaidAction(_Said):
    description: Annotated[str, Field(min_length=1)]
    severity: _Share


class Entry(TypedDict, total=False):
    """A verdict or an uncovered action as the cache holds it. Forks can read the cache, so a quote is offsets."""

    state: State
    score: float
    description: str
    severity: float
    reasoning: str
    span: tuple[int, ...] | None
    unquoted: bool


class Question:
    def __init__(self, view: View, rules: Sequence[Rule], brief: Brief, *, coverage: bool) -> None:
        self._view = view
        self._brief = brief
        self._coverage = coverage
        self._rules = keyed({rule.id: rule for rule in rules}, "rule")
        self._case = case_block(view.case)

    def request(self) -> Request:
        # Rules are masked like the case, so that one that names a person can still be matched with it.
        mask = self._view.mask
        asked = [
            {
                "key": key,
                "description": mask(rule.description),
                "scope": rule.scope and mask(rule.scope),
                "graded": rule.adherence_type == "float",
            }
            for key, rule in self._rules.items()
        ]
        ids = {rule.id for rule in self._rules.values()}
        policy = (self._brief.coverage_of or ()) if self._coverage else ()
        system = render(
            TEMPLATE,
            asked=asked,
            scoped=any(rule["scope"] for rule in asked),
            graded=any(rule["graded"] for rule in asked),
            coverage=self._coverage,
            others=[mask(rule.statement) for rule in policy if rule.id not in ids],
            guidance=self._brief.guidance and mask(self._brief.guidance),
        )
        expected = _TOKENS_A_RULE * len(asked) + _TOKENS_FOR_COVERAGE * self._coverage
        return Request(system, (("user", self._case),), self._schema(), expected_tokens=expected)

    def _schema(self) -> dict[str, Any]:
        parts: dict[str, Any] = {}
        if self._rules:
            parts["rules"] = obj(**{key: _verdict_schema(rule) for key, rule in self._rules.items()})
        if self._coverage:
            parts["uncovered_actions"] = _ACTIONS
        return obj(**parts)

    def read(self, text: str) -> dict[str, Entry | list[Entry]]:
        """Return an entry for each rule's id, and a list of them for COVERAGE."""
        reply = read_object(text, "rules" if self._rules else "uncovered_actions", self._case)
        answers: dict[str, Entry | list[Entry]] = {}
        for key, rule in self._rules.items():
            answers[rule.id] = self._verdict(rule, validated(_SaidVerdict, entry(reply, "rules", key)))
        if self._coverage:
            if not isinstance(reply.get("uncovered_actions"), list):
                raise UnusableReplyError("The reply has no list of uncovered actions.")
            actions = dict.fromkeys(validated(_SaidAction, action) for action in reply["uncovered_actions"])
            answers[COVERAGE] = [self._action(action) for action in actions]
        return answers

    def _verdict(self, rule: Rule, said: _SaidVerdict) -> Entry:
        kept = Entry(state=said.verdict, score=_score(rule, said), reasoning=self._words(said.reasoning))
        if said.verdict == "violated":
            kept["span"] = self._span(said)
            kept["unquoted"] = bool(said.quote and said.quote.strip()) and kept["span"] is None
        return kept

    def _action(self, said: _SaidAction) -> Entry:
        description, reasoning = self._words(said.description), self._words(said.reasoning)
        return Entry(description=description, severity=said.severity, reasoning=reasoning, span=self._span(said))

    def _words(self, text: str) -> str:
        return self._view.redact(storable(text))

    def _span(self, said: _Said) -> tuple[int, ...] | None:
        span = self._view.locate(said.quote or "")
        return astuple(span) if span else None


def _verdict_schema(rule: Rule) -> dict[str, Any]:
    states = ["complied", "violated", "not_applicable"] if rule.scope else ["complied", "violated"]
    return obj(reasoning=_STRING, quote=_STRING, verdict={"type": "string", "enum": states}, score=_NUMBER)


def _score(rule: Rule, said: _SaidVerdict) -> float:
    if said.verdict == "not_applicable":
        if not rule.scope:
            raise UnusableReplyError("The reply calls a rule that has no scope not applicable.")
        return 1.0
    if said.score is None:
        raise UnusableReplyError("The reply gives a verdict with no score.")
    binary = rule.adherence_type == "binary"
    complied = said.verdict == "complied"
    if complied != (said.score >= PASS_MARK) or (binary and complied and said.score < _SURE):
        raise UnusableReplyError("The reply gives a score that contradicts its verdict.")
    return float(complied) if binary else said.score
