"""A chat model behind an API."""

import asyncio
from typing import TYPE_CHECKING

from gate import environment
from gate.core.errors import InputError, NotJudgedError
from gate.llm import providers
from gate.llm.config import LLMConfig
from gate.llm.model import Request
from gate.llm.profile import Profile, estimated_tokens, look_up
from gate.llm.retry import Retrier
from gate.llm.session import Session
from gate.llm.throttle import Throttle
from gate.llm.urls import keep_password, public_part

if TYPE_CHECKING:
    from gate.llm.caller import Caller

TIMEOUT_VARIABLE = "POLICYEVAL_REQUEST_TIMEOUT"
TIMEOUT_SECONDS = 300.0
DRY_RUN = "This is a dry run, so no model was asked."


class RemoteModel:
    """Cheap to build: the libraries are loaded, and the key is looked for, on the first call."""

    def __init__(
        self, model: str | LLMConfig, session: Session, *, base_url: str | None = None, max_tokens: int | None = None
    ) -> None:
        self._config = None if isinstance(model, str) else model
        self.name = model if isinstance(model, str) else model.name
        self._session = session
        self._base_url = (self._config and self._config.base_url) or base_url
        keep_password(self._base_url)
        self._max_tokens = max_tokens
        self._timeout = _timeout()
        self.identity = _identity(self.name, self._base_url)
        self._retrier = Retrier(session.slots, Throttle(session.concurrency, session.clock), session.clock)
        self._profile: Profile | None = None
        self._caller: Caller | None = None
        self._connecting = asyncio.Lock()

    async def complete(self, request: Request) -> str:
        async with self._session.brake.guard():
            if self._session.dry_run:
                self._estimate(request)
                raise NotJudgedError(DRY_RUN)
            caller = self._caller or await self._connect()
            return caller.read(await self._retrier.run(lambda: caller.call(request)))

    def _look_up(self) -> Profile:
        if self._profile is None:
            self._profile = look_up(*providers.resolve(self.name, has_base_url=bool(self._base_url)))
        if self._session.budget and not self._profile.priced:
            raise InputError(f"The price of {self.name} is not known, so --max-cost cannot be kept. Leave it out.")
        return self._profile

    def _estimate(self, request: Request) -> None:
        profile = self._look_up()
        tokens = estimated_tokens(request), request.expected_tokens
        self._session.usage.requests += 1
        self._session.count(*tokens, profile.cost(*tokens) if profile.priced else None)

    async def _connect(self) -> "Caller":
        brake = self._retrier.brake
        async with self._connecting, brake.guard():
            if self._caller is None:
                try:
                    self._caller = await self._new_caller(self._look_up())
                except NotJudgedError as error:
                    brake.pull(str(error))
                    raise
        return self._caller

    async def _new_caller(self, profile: Profile) -> "Caller":
        from gate.llm import access, network
        from gate.llm.caller import Caller

        http = network.new_client(self._session.pool(), self._config)
        arguments = await access.arguments(profile, self._config, self._base_url, http)
        return Caller(
            self.name,
            profile,
            arguments,
            self._session,
            key_name=access.key_name(profile.provider, self._config),
            max_tokens=self._max_tokens,
            timeout=self._timeout,
        )


def _identity(name: str, base_url: str | None) -> str:
    """Two servers can give one name to different models, so the address counts."""
    provider, _ = providers.split(name)
    provider = provider or ("anthropic" if name.startswith("claude") else "openai")
    base = base_url or providers.first_set(*providers.base_variables(provider))
    return f"{name} at {public_part(base)}" if base else name


def _timeout() -> float:
    try:
        seconds = float(environment.setting(TIMEOUT_VARIABLE) or TIMEOUT_SECONDS)
    except ValueError:
        seconds = 0
    if not 0 < seconds < float("inf"):
        raise InputError(f"{TIMEOUT_VARIABLE} must be a number of seconds above 0.")
    return seconds
