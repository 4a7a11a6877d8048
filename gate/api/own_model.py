"""Lets a user's own object stand where a remote model does."""

import asyncio
import inspect
import json
import uuid
from collections.abc import Awaitable, Mapping
from contextvars import ContextVar
from typing import Any, Protocol

from gate.core.errors import InputError, NotJudgedError
from gate.llm.model import Request, UnusableReplyError
from gate.privacy.redaction import redact

Reply = str | Mapping[str, Any]

#: The loop that awaits the present call. A user's async client is bound to it.
caller_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("caller_loop", default=None)


class CustomModel(Protocol):
    """Your own way to reach a model. `complete` may be a plain or an async method."""

    def complete(self, system_prompt: str, prompt: str, /) -> Reply | Awaitable[Reply]:
        """Return the reply's text, or the parsed object where the prompt asks for JSON."""


class OwnModel:
    def __init__(self, target: CustomModel) -> None:
        self.name = type(target).__name__
        if isinstance(target, type) or not callable(getattr(target, "complete", None)):
            raise InputError(
                f"A value of type {self.name} is not a model. Give a model's name, an LLMConfig, or an object with "
                "a method complete(system_prompt, prompt)."
            )
        # Nothing that can be seen of two objects shows that they answer alike.
        self.identity = uuid.uuid4().hex
        self._target = target

    async def complete(self, request: Request) -> str:
        (_, first), *rest = request.messages
        prompt = "\n\n".join(f"{role.title()}: {text}" for role, text in request.messages) if rest else first
        try:
            reply = await asyncio.to_thread(self._target.complete, request.system, prompt)
            if inspect.isawaitable(reply):
                reply = await _on_callers_loop(reply)
            text = json.dumps(dict(reply)) if isinstance(reply, Mapping) else reply
        except Exception as error:
            raise NotJudgedError(redact(f"{self.name}.complete raised {type(error).__name__}: {error}")) from error
        if not isinstance(text, str) or not text.strip():
            raise UnusableReplyError(f"{self.name}.complete returned no text. Return the model's reply.")
        return text


async def _on_callers_loop(reply: Awaitable[Reply]) -> Reply:
    async def awaited() -> Reply:
        return await reply

    loop = caller_loop.get() or asyncio.get_running_loop()
    try:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(awaited(), loop))
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        # Callers on other loops may be waiting for the same answer, and they were not cancelled.
        raise RuntimeError("its event loop ended before it answered") from None
