"""Putting questions to one model: each is asked once, repaired once, and remembered."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from gate.core.case import Case
from gate.core.digest import digest
from gate.core.errors import NotJudgedError
from gate.core.verdict import NotJudged
from gate.judge.view import MaskedView, View
from gate.llm.cache import Cache
from gate.llm.model import Model, Request, TooLongError, UnusableReplyError
from gate.llm.session import Session
from gate.privacy.redaction import redact

T = TypeVar("T")
#: By cache key: plain data to keep, or a NotJudged.
Answers = Mapping[str, Any]


class TooLong(NotJudged):
    """The request did not fit the model's context. A smaller one may."""


@dataclass(eq=False)
class _Call:
    keys: Sequence[str]
    task: asyncio.Future[Answers]
    waiters: int = 0


class Asker:
    def __init__(
        self,
        model: Model,
        session: Session,
        cache: Cache,
        *,
        mask_pii: bool = False,
        votes: int = 1,
        one_run: bool = False,
    ) -> None:
        """With `one_run`, a question that failed is not asked again, and each cache hit counts once."""
        self.model = model
        self.session = session
        self.cache = cache
        self.mask_pii = mask_pii
        self.votes = votes
        self._one_run = one_run
        self._in_flight: dict[str, _Call] = {}
        self._met: set[str] = set()
        self._failed: dict[str, NotJudged] = {}

    async def view(self, case: Case) -> View | NotJudged:
        if not self.mask_pii:
            return View(case)
        try:
            return await asyncio.to_thread(self._masked, case)
        except NotJudgedError as error:
            return NotJudged(redact(str(error)))

    def _masked(self, case: Case) -> View:
        if self.session.stopped:
            raise NotJudgedError(self.session.stopped)
        return MaskedView(case)

    async def ask(self, request: Request, parse: Callable[[str], T]) -> T | NotJudged:
        try:
            try:
                return parse(await self.model.complete(request))
            except UnusableReplyError as error:
                again = f"{request.system}\n\nYour last answer to this could not be used. {error}"
                request = replace(request, system=again) if request.schema else request
                return parse(await self.model.complete(request))
        except UnusableReplyError as error:
            return NotJudged(redact(f"{error} The model was asked twice; run again, or name a stronger one."))
        except TooLongError as error:
            return TooLong(redact(str(error)))
        except NotJudgedError as error:
            return NotJudged(redact(str(error)))

    def key(self, *parts: object) -> str:
        return digest(self.model.identity, self.votes, self.mask_pii, parts)

    async def remembered(self, key_parts: tuple[object, ...], compute: Callable[[], Awaitable[Any]]) -> Any:
        """Return the plain data that `compute` gives, now or in an earlier run; or its NotJudged."""
        key = self.key(*key_parts)

        async def one(_: Sequence[str]) -> Answers:
            return {key: await compute()}

        return (await self.recall([key], one, batch=1))[key]

    async def recall(
        self, keys: Sequence[str], compute: Callable[[Sequence[str]], Awaitable[Answers]], *, batch: int
    ) -> Answers:
        """Answer each key from the cache, from a call in flight, or through `compute`, `batch` keys at a time."""
        known = self.cache.get(keys)
        self.session.usage.cached += len(known.keys() - self._met)
        if self._one_run:
            self._met.update(keys)
        known.update((key, self._failed[key]) for key in keys if key in self._failed)
        missing = [key for key in keys if key not in known]
        unasked = [key for key in missing if key not in self._in_flight]
        for start in range(0, len(unasked), batch):
            part = unasked[start : start + batch]
            call = _Call(part, asyncio.ensure_future(self._compute(part, compute)))
            self._in_flight.update(dict.fromkeys(part, call))
        known.update(await self._await(list(dict.fromkeys(self._in_flight[key] for key in missing))))
        return {key: known[key] for key in keys}

    async def _await(self, calls: Sequence[_Call]) -> Answers:
        """A call goes on while anyone waits for it. After that it would only cost money and hold up the others."""
        for call in calls:
            call.waiters += 1
        try:
            return {key: answer for call in calls for key, answer in (await asyncio.shield(call.task)).items()}
        finally:
            for call in calls:
                call.waiters -= 1
                if not call.waiters:
                    call.task.cancel()
                    for key in call.keys:
                        del self._in_flight[key]

    async def _compute(self, keys: Sequence[str], compute: Callable[[Sequence[str]], Awaitable[Answers]]) -> Answers:
        answers = await compute(keys)
        failed = {key: answer for key, answer in answers.items() if isinstance(answer, NotJudged)}
        if len(failed) < len(answers):
            self.cache.put({key: answer for key, answer in answers.items() if key not in failed})
        if self._one_run:
            self._failed.update(failed)
        return answers
