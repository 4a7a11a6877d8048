"""Turns what a caller gives as `judge` or `llm` into a judge or an asker, and keeps it for later calls."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

from gate.api.own_model import CustomModel, OwnModel
from gate.api.settings import Settings
from gate.core.errors import NotJudgedError
from gate.judge.asker import Asker
from gate.judge.choice import Judges, is_embedded, model_named
from gate.judge.protocol import Judge
from gate.llm.cache import Cache
from gate.llm.config import LLMConfig
from gate.llm.model import Model, Request, TooLongError, UnusableReplyError
from gate.llm.remote import RemoteModel
from gate.llm.session import Session

ModelChoice = str | LLMConfig | CustomModel | None

#: A service can make a new config or object for each request.
MODELS_KEPT = 64

log = logging.getLogger("gate")


class _LoggingSession(Session):
    def notice(self, text: str) -> None:
        if text not in self.notices:
            log.warning(text)
        super().notice(text)


class _Renewed:
    """A remote model gives up for good on a bad key or an outage. That suits a run, but a service has to try again."""

    def __init__(self, build: Callable[[], RemoteModel]) -> None:
        self._build = build
        self._model = build()

    @property
    def name(self) -> str:
        return self._model.name

    @property
    def identity(self) -> str:
        return self._model.identity

    async def complete(self, request: Request) -> str:
        model = self._model
        try:
            return await model.complete(request)
        except NotJudgedError as error:
            if model is self._model and not isinstance(error, UnusableReplyError | TooLongError):
                self._model = self._build()
            raise


@dataclass
class _Source:
    """One model, with its judges by votes and masking."""

    judges: Judges
    model: str | Model
    made: dict[tuple[int, bool], Judge] = field(default_factory=dict)


class Models:
    """Used from the runtime's loop alone."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._session = _LoggingSession(concurrency=settings.concurrency)
        self._memory = Cache(None, log.warning)
        self._cache = Cache(settings.cache_dir, log.warning) if settings.cache_dir else self._memory
        self._sources: OrderedDict[Hashable, _Source] = OrderedDict()

    def judge(self, choice: ModelChoice, *, votes: int = 1, mask_pii: bool = False) -> Judge:
        source = self._source(choice)
        if (votes, mask_pii) not in source.made:
            source.made[votes, mask_pii] = source.judges.judge(source.model, votes=votes, mask_pii=mask_pii)
        return source.made[votes, mask_pii]

    def asker(self, choice: ModelChoice, *, purpose: str, mask_pii: bool = False) -> Asker:
        source = self._source(choice)
        return source.judges.asker(source.model, purpose=purpose, mask_pii=mask_pii)

    async def aclose(self) -> None:
        self._cache.close()
        self._memory.close()
        await self._session.aclose()

    def _source(self, choice: ModelChoice) -> _Source:
        if choice is None:
            choice = model_named(self.settings.model, self.settings.base_url)
        # The source holds the object, so its id cannot pass to another while it is a key.
        key = choice if isinstance(choice, str | LLMConfig) else id(choice)
        if key not in self._sources:
            model = self._model(choice)
            # No later process could find an object's answers again.
            cache = self._memory if isinstance(model, OwnModel) else self._cache
            self._sources[key] = _Source(Judges(self._session, cache), model)
            if len(self._sources) > MODELS_KEPT:
                self._sources.popitem(last=False)
        self._sources.move_to_end(key)
        return self._sources[key]

    def _model(self, choice: str | LLMConfig | CustomModel) -> str | Model:
        if not isinstance(choice, str | LLMConfig):
            return OwnModel(choice)
        if isinstance(choice, str) and is_embedded(choice):
            return choice
        # A config names its own route: its key must not go to an endpoint that was set for another model.
        base_url = self.settings.base_url if isinstance(choice, str) else None
        return _Renewed(
            partial(RemoteModel, choice, self._session, base_url=base_url, max_tokens=self.settings.max_tokens)
        )
