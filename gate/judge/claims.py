"""A summary's claims, topics and sentences, judged by a chat model in at most three calls."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

from gate.core.case import Case, Span
from gate.core.digest import digest
from gate.core.sentences import sentences
from gate.core.verdict import NotJudged
from gate.judge.asker import Answers, Asker
from gate.judge.claim_questions import (
    DRAWN,
    NO_CLAIMS,
    TEMPLATES,
    Instructions,
    OutlineQuestion,
    ReviewQuestion,
    Ruling,
    SupportQuestion,
)
from gate.judge.excerpts import Excerpts
from gate.judge.prompt import BLOCK_RULE, source
from gate.judge.questions import put
from gate.judge.view import View
from gate.judge.votes import majority

Item = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Point:
    """A verdict on one claim, topic or sentence, or the grade of the whole summary. Its text is redacted."""

    text: str
    holds: bool
    reasoning: str
    #: Where it stands in the summary, if it is the summary's.
    span: Span | None
    grade: float | None
    #: Such as "2 of 3", when the votes were not unanimous.
    split: str | None


async def read_summary(asker: Asker, case: Case, asked: Instructions) -> dict[str, list[Point] | NotJudged]:
    """Answer for each metric in `asked`. Each is cached by itself, so adding one asks only about that one."""
    prefix = (_prompt_digest(), case.digest)
    metrics = {asker.key(*prefix, metric, guidance): metric for metric, guidance in asked.items()}
    excerpts = Excerpts(f"{case.context}\n{case.output}")

    async def compute(keys: Sequence[str]) -> Answers:
        view = await asker.view(case)
        if isinstance(view, NotJudged):
            return dict.fromkeys(keys, view)
        wanted = {metrics[key]: asked[metrics[key]] for key in keys}
        support, review = await asyncio.gather(
            _support(asker, view, wanted, excerpts), _review(asker, view, wanted, excerpts)
        )
        return {key: {**support, **review}[metrics[key]] for key in keys}

    stored = await asker.recall(list(metrics), compute, batch=len(metrics))
    return {
        metrics[key]: entries if isinstance(entries, NotJudged) else [_point(entry, excerpts) for entry in entries]
        for key, entries in stored.items()
    }


@cache
def _prompt_digest() -> str:
    return digest([source(name) for name in TEMPLATES], BLOCK_RULE)


async def _support(asker: Asker, view: View, wanted: Instructions, excerpts: Excerpts) -> Answers:
    if SupportQuestion.metric not in wanted:
        return {}
    answers = await _vote(asker, view, SupportQuestion(view, wanted), excerpts)
    # Each vote lists some claim, but the winning votes on the several sentences may list none.
    return {metric: claims or NotJudged(NO_CLAIMS) for metric, claims in answers.items()}


async def _review(asker: Asker, view: View, wanted: Instructions, excerpts: Excerpts) -> Answers:
    drawn = await _outline(asker, view, {metric: wanted[metric] for metric in wanted if metric in DRAWN})
    failed = {metric: cause for metric, cause in drawn.items() if isinstance(cause, NotJudged)}
    outline = {metric: texts for metric, texts in drawn.items() if not isinstance(texts, NotJudged)}
    left = {metric: wanted[metric] for metric in wanted if metric not in (*failed, SupportQuestion.metric)}
    # A summary of one sentence has nothing to ask about redundancy.
    unasked: Answers = {metric: [] for metric in left}
    return {**unasked, **failed, **await _vote(asker, view, ReviewQuestion(view, left, outline), excerpts)}


async def _outline(asker: Asker, view: View, wanted: Instructions) -> dict[str, list[str] | NotJudged]:
    """Keyed by the source as it is sent, so that a masked outline is reused only with the same placeholders."""
    text = view.case.context or ""
    metrics = {asker.key(_prompt_digest(), text, DRAWN[metric], wanted[metric]): metric for metric in wanted}
    excerpts = Excerpts(text)

    async def compute(keys: Sequence[str]) -> Answers:
        outline = await put(asker, OutlineQuestion(view, {metrics[key]: wanted[metrics[key]] for key in keys}))
        if isinstance(outline, NotJudged):
            return dict.fromkeys(keys, outline)
        return {key: [excerpts.pack(line) for line in outline[metrics[key]]] for key in keys}

    def unpacked(lines: Any) -> list[str] | NotJudged:
        if not isinstance(lines, NotJudged):
            return [excerpts.unpack(line) for line in lines]
        # A dry run has no outline, and still has to count the call that would follow.
        return [text[start:end] for start, end in sentences(text)] if asker.session.dry_run else lines

    stored = await asker.recall(list(metrics), compute, batch=len(DRAWN))
    return {metrics[key]: unpacked(lines) for key, lines in stored.items()}


async def _vote(asker: Asker, view: View, question: SupportQuestion | ReviewQuestion, excerpts: Excerpts) -> Answers:
    async def ballot(items: Sequence[Item]) -> Mapping[Item, list[Ruling] | NotJudged]:
        rulings = await put(asker, question)
        return dict.fromkeys(items, rulings) if isinstance(rulings, NotJudged) else rulings

    entries: dict[str, list[Any]] = {}
    failed: dict[str, NotJudged] = {}
    for (metric, _), vote in (await majority(question.items, ballot, _objects, asker.votes)).items():
        if isinstance(vote, NotJudged):
            failed[metric] = vote
        else:
            entries.setdefault(metric, []).extend(_entry(each, vote.split, view, excerpts) for each in vote.answer)
    return {**entries, **failed}


def _objects(rulings: list[Ruling]) -> bool:
    return not all(ruling.holds for ruling in rulings)


def _entry(ruling: Ruling, split: str | None, view: View, excerpts: Excerpts) -> dict[str, Any]:
    return {
        "text": excerpts.pack(ruling.text),
        "holds": ruling.holds,
        "reasoning": excerpts.pack(ruling.reasoning),
        "span": ruling.place and astuple(view.original(Span(0, *ruling.place))),
        "grade": ruling.grade,
        "split": split,
    }


def _point(entry: Mapping[str, Any], excerpts: Excerpts) -> Point:
    text, reasoning = excerpts.shown(entry["text"]), excerpts.shown(entry["reasoning"])
    span = entry["span"] and Span(*entry["span"])
    return Point(text, entry["holds"], reasoning, span, entry["grade"], entry["split"])
