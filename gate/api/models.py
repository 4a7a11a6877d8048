"""Turns what a caller gives as `judge` or `llm` into a judge or an asker, and keeps it for later calls."""

import logging
from collections import OrderedDict
from collections.abc import Hashable

from gate import environment
from gate.api.own_model import CustomModel, OwnModel
from gate.api.settings import Settings
from gate.judge.asker import Asker
from gate.judge.choice import Judges
from gate.judge.protocol import Judge
from gate.judge.remote import RemoteJudge
from gate.llm.cache import Cache
from gate.llm.config import LLMConfig
from gate.llm.model import Model
from gate.llm.remote import RemoteModel
from gate.llm.session import Session

ModelChoice = str | LLMConfig | CustomModel | None

#: A service can make a new config or object for each request.
MODELS_KEPT = 64

log = logging.getLogger("gate")


class _Source:
    """One model, with its judges."""

    def __init__(self, judges: Judges, model: str | Model | None) -> None:
        self.judges = judges
        self.model = model
        self.made: dict[tuple[int, bool], Judge] = {}


class Models:
    """Used from the runtime's loop alone."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._session = Session(concurrency=settings.concurrency)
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

    def forget(self, choice: ModelChoice) -> None:
        """Start afresh after a failure. A remote model gives up for good on a bad key or an outage, as suits a run."""
        source = self._sources.get(key := self._key(choice))
        if source is None or isinstance(source.model, OwnModel):
            return
        # The embedded judge is slow to load, and leaves verdicts open in ordinary use.
        if all(isinstance(judge, RemoteJudge) for judge in source.made.values()):
            del self._sources[key]

    async def aclose(self) -> None:
        self._cache.close()
        self._memory.close()
        await self._session.aclose()

    def _key(self, choice: ModelChoice) -> Hashable:
        if choice is None:
            # The default judge depends on this key, which a notebook may set between two calls.
            return None, environment.setting("OPENAI_API_KEY") is None
        # The source holds the object, so its id cannot pass to another while it is a key.
        return choice if isinstance(choice, str | LLMConfig) else id(choice)

    def _source(self, choice: ModelChoice) -> _Source:
        key = self._key(choice)
        if key not in self._sources:
            self._sources[key] = self._new_source(self.settings.model if choice is None else choice)
            if len(self._sources) > MODELS_KEPT:
                self._sources.popitem(last=False)
        self._sources.move_to_end(key)
        return self._sources[key]

    def _new_source(self, choice: ModelChoice) -> _Source:
        base_url, max_tokens = self.settings.base_url, self.settings.max_tokens
        model: str | Model | None
        if choice is None or isinstance(choice, str):
            model = choice
        elif isinstance(choice, LLMConfig):
            # A config names its own route: its key must not go to an endpoint that was set for another model.
            model = RemoteModel(choice, self._session, max_tokens=max_tokens)
        else:
            model = OwnModel(choice)
        # No later process could find an object's answers again.
        cache = self._memory if isinstance(model, OwnModel) else self._cache
        return _Source(Judges(self._session, cache, base_url=base_url, max_tokens=max_tokens), model)
