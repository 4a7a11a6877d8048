"""Caches a model's whole reply, encrypted.

A fork can read a repository's Actions cache. Redacting a reply would change its verdict, so it is sealed instead,
with a key that only someone who has the whole request can derive.
"""

import base64
import hashlib
import json
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from gate import environment
from gate.core.digest import digest
from gate.core.verdict import NotJudged
from gate.judge.asker import Asker
from gate.llm.model import Request
from gate.privacy.redaction import sensitive_spans

T = TypeVar("T")

_PROCESS_SECRET = secrets.token_hex()


async def ask_once(asker: Asker, request: Request, parse: Callable[[str], T]) -> T | NotJudged:
    """Like `asker.ask`, but the same request gets the same reply from then on."""
    from cryptography.fernet import Fernet, InvalidToken, MultiFernet

    asked = json.dumps([request.system, request.messages, request.schema, request.temperature], sort_keys=True)
    secret = _provider_key(asker.model.name) or _PROCESS_SECRET
    by_request, by_secret = Fernet(_key(asked)), Fernet(_key(asked, secret))

    def checked(text: str) -> str:
        parse(text)
        return text

    async def sealed_reply() -> Any:
        text = await asker.ask(request, checked)
        if isinstance(text, NotJudged):
            return text
        # In a public repository anyone has the request, so what only the model knew needs a real secret.
        tells_more = any(text[start:end] not in asked for start, end, _ in sensitive_spans(text))
        return (by_secret if tells_more else by_request).encrypt(json.dumps(text).encode()).decode()

    def unsealed(token: Any) -> T | NotJudged:
        if isinstance(token, NotJudged):
            return token
        return parse(json.loads(MultiFernet([by_request, by_secret]).decrypt(str(token).encode())))

    remembered = partial(asker.remembered, compute=sealed_reply)
    try:
        return unsealed(await remembered(("sealed reply", digest(asked))))
    except InvalidToken:
        # It was sealed under another provider key, so this one gets an entry of its own.
        return unsealed(await remembered(("sealed reply", digest(asked, secret))))


def _key(*material: str) -> bytes:
    return base64.urlsafe_b64encode(hashlib.sha256(json.dumps(["seal", *material]).encode()).digest())


def _provider_key(model: str) -> str | None:
    provider = model.partition("/")[0] if "/" in model else "openai"
    return environment.setting(f"{provider.upper()}_API_KEY")
