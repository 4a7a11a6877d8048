"""Turns a policy document into rules, and accounts for every passage of it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gate.authoring.draft import Draft, Leftover
from gate.authoring.extract_examples import draft_examples
from gate.authoring.extract_list import read_list
from gate.authoring.extract_prose import read_prose
from gate.authoring.passages import Passage, read_passages, set_aside
from gate.authoring.wording import Strength, id_words, unused_id, words_of
from gate.core.errors import InputError, NotJudgedError, Problem
from gate.core.policy import AdherenceType, Rule
from gate.core.verdict import NotJudged
from gate.judge.asker import Asker

WEIGHTS: dict[Strength, tuple[AdherenceType, float]] = {"must": ("binary", 1.0), "should": ("float", 0.7)}
_LABEL_WORDS = 6


@dataclass(frozen=True, kw_only=True)
class Wishes:
    #: Each of these two, when given, replaces what a rule's wording implies.
    adherence_type: AdherenceType | None = None
    severity: float | None = None
    guidance: str | None = None
    examples: bool = False
    #: Have the model read a plain list's other passages too.
    read_background: bool = False


@dataclass(frozen=True)
class Extracted:
    rule: Rule
    source: Passage
    by_model: bool


@dataclass(frozen=True)
class Extraction:
    rules: tuple[Extracted, ...]
    leftovers: tuple[Leftover, ...]
    #: None when no model was needed.
    model: str | None


async def extract(text: str, get_asker: Callable[[], Asker], wishes: Wishes, file: str | None = None) -> Extraction:
    """`get_asker` is called only if a model is needed."""
    text, asides = set_aside(text)
    passages = read_passages(text)
    if not passages:
        raise InputError(Problem("The document has no text. Write the rules in it, one to a line.", file))
    listing = read_list(passages)
    leftovers: list[Leftover]
    if listing.prose or not listing.drafts:
        # Among prose, even a plain sentence can take a condition from its neighbours.
        drafts, leftovers, unread = [], [], passages
    elif wishes.read_background:
        drafts, leftovers, unread = listing.drafts, [], listing.background
    else:
        drafts, leftovers, unread = listing.drafts, [Leftover(each) for each in listing.background], []

    asker = None
    if unread:
        asker = _asker_for((listing.prose or unread)[0], get_asker, file)
        proposed, leftovers = await read_prose(unread, asker, wishes.guidance)
        drafts = sorted([*drafts, *proposed], key=lambda draft: draft.source.line)
    if not drafts:
        if any(leftover.why for leftover in leftovers):
            raise NotJudgedError("No rule that the model proposed cites the document's words. Name a stronger model.")
        raise InputError(Problem('The model found no rule. State each one, as in "Must not promise a refund".', file))
    rules = _named(drafts, wishes)
    if wishes.examples:
        asker = asker or get_asker()
        rules = await _with_examples(rules, asker, wishes.guidance)
    leftovers = sorted([*leftovers, *map(Leftover, asides)], key=lambda leftover: leftover.source.line)
    return Extraction(tuple(rules), tuple(leftovers), asker.model.name if asker else None)


def _asker_for(prose: Passage, get_asker: Callable[[], Asker], file: str | None) -> Asker:
    try:
        return get_asker()
    except InputError as error:
        message = (
            "This is prose, and a model is needed to split it into rules. To do without one, write the document as "
            'a list with one "must", "never" or "should" sentence to an item.'
        )
        raise InputError(Problem(message, file or "text", prose.line), *error.problems) from None


def _named(drafts: Sequence[Draft], wishes: Wishes) -> list[Extracted]:
    rules: dict[str, Extracted] = {}
    seen = set()
    for draft in drafts:
        if (same := (draft.description, draft.scope, draft.source.line)) in seen:
            continue
        seen.add(same)
        if label := words_of(draft.label or ""):
            name = unused_id(label, rules, _LABEL_WORDS)
        else:
            name = unused_id(id_words(draft.description), rules)
        adherence_type, severity = WEIGHTS[draft.strength]
        rule = Rule(
            id=name,
            description=draft.description,
            scope=draft.scope,
            adherence_type=wishes.adherence_type or adherence_type,
            severity=severity if wishes.severity is None else wishes.severity,
        )
        rules[name] = Extracted(rule, draft.source, draft.by_model)
    return list(rules.values())


async def _with_examples(rules: Sequence[Extracted], asker: Asker, guidance: str | None) -> list[Extracted]:
    drafted = await asyncio.gather(*(draft_examples(each.rule, asker, guidance) for each in rules))
    done = []
    for each, examples in zip(rules, drafted, strict=True):
        if isinstance(examples, NotJudged):
            raise NotJudgedError(f"Could not draft examples for the rule on line {each.source.line}. {examples.cause}")
        done.append(replace(each, rule=each.rule.model_copy(update={"examples": examples})))
    return done
