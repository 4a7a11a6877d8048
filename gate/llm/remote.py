"""A chat model behind an API, called through litellm."""

from typing import Any

from gate import environment
from gate.core.errors import NotJudgedError
from gate.llm.config import LLMConfig
from gate.llm.model import Request, UnusableReplyError
from gate.llm.session import Session


class RemoteModel:
    def __init__(
        self, model: str | LLMConfig, session: Session, *, base_url: str | None = None, max_tokens: int | None = None
    ) -> None:
        self.name = self.identity = model if isinstance(model, str) else model.name
        self._session = session
        self._base_url = base_url or (None if isinstance(model, str) else model.base_url)
        self._key = None if isinstance(model, str) else model.api_key

    async def complete(self, request: Request) -> str:
        if self._session.dry_run:
            self._session.usage.requests += 1
            raise NotJudgedError("This is a dry run.")
        environment.configure({"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION"})
        import litellm

        litellm.suppress_debug_info = True
        messages = [("system", request.system)] * bool(request.system) + list(request.messages)
        extra: dict[str, Any] = {}
        if request.schema:
            extra["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": request.schema},
            }
        async with self._session.brake.guard():
            self._session.usage.requests += 1
            try:
                reply = await litellm.acompletion(
                    self.name,
                    [{"role": r, "content": c} for r, c in messages],
                    api_base=self._base_url,
                    api_key=self._key,
                    max_retries=0,
                    temperature=request.temperature,
                    **extra,
                )
            except Exception as error:
                raise NotJudgedError(f"{self.name} failed: {type(error).__name__}") from None
        choice = reply.choices[0]
        if choice.finish_reason != "stop" or not choice.message.content:
            raise UnusableReplyError(f"The reply ended with {choice.finish_reason}. Raise --max-tokens.")
        return str(choice.message.content)
