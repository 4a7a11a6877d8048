"""Votes: an objection stands only if a majority shares it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from gate.core.verdict import NotJudged

K = TypeVar("K")
V = TypeVar("V")


@dataclass(frozen=True, slots=True)
class Vote(Generic[V]):
    #: The first answer on the winning side.
    answer: V
    #: Such as "2 of 3", when the answers differed.
    split: str | None


async def majority(
    items: Sequence[K],
    ask: Callable[[Sequence[K]], Awaitable[Mapping[K, V | NotJudged]]],
    objects: Callable[[V], bool],
    votes: int,
) -> dict[K, Vote[V] | NotJudged]:
    """Ask about each item until its side cannot lose. A first answer with no objection ends it; a tie objects."""
    cast: dict[K, list[V]] = {item: [] for item in items}
    decided: dict[K, Vote[V] | NotJudged] = {}
    while still_open := [item for item in items if item not in decided]:
        answers = await ask(still_open)
        for item in still_open:
            answer = answers[item]
            if isinstance(answer, NotJudged):
                decided[item] = answer
                continue
            cast[item].append(answer)
            against = [each for each in cast[item] if objects(each)]
            in_favour = [each for each in cast[item] if not objects(each)]
            if not against or 2 * len(in_favour) > votes or 2 * len(against) >= votes:
                side = against if 2 * len(against) >= votes else in_favour
                decided[item] = Vote(side[0], f"{len(side)} of {len(cast[item])}" if against and in_favour else None)
    return decided
