"""The HTTP client that litellm is given. It takes one configuration's route, and notes what really came back.

litellm's own clients are shared by the process, and its exceptions and stop reasons blur what the provider said.
"""

import json
import ssl
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
import certifi
import httpx
from yarl import URL

from gate import environment
from gate.core.errors import NotJudgedError
from gate.llm.config import LLMConfig
from gate.llm.providers import first_set
from gate.llm.urls import keep_password

CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE")
CONNECT_SECONDS = 20


@dataclass(slots=True, repr=False)
class Exchange:
    """One request's fate. With neither a status nor an error, it has not been answered."""

    sent: bool = False
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    content: bytes = b""
    error: Exception | None = None

    def data(self) -> Any:
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError):
            return None


#: Set by the caller around each call of litellm.
exchange: ContextVar[Exchange] = ContextVar("exchange")


def never_connected(error: Exception | None) -> bool:
    return isinstance(
        error, aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError | aiohttp.ConnectionTimeoutError
    )


def new_pool() -> aiohttp.ClientSession:
    """Connections are kept by address, proxy and trust, so configurations can share a pool."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
    )


def new_client(pool: aiohttp.ClientSession, config: LLMConfig | None) -> httpx.AsyncClient:
    # A redirect would take the key and the case to an address that nobody named.
    return httpx.AsyncClient(transport=_Transport(pool, config), trust_env=False, follow_redirects=False)


class _Transport(httpx.AsyncBaseTransport):
    """On aiohttp, as litellm's own is: httpx's pool slows down with dozens of calls in flight."""

    def __init__(self, pool: aiohttp.ClientSession, config: LLMConfig | None) -> None:
        self._pool = pool
        self._config = config

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        seen = exchange.get()
        try:
            proxy = self._proxy(request.url)
            trust = self._trust if "https" in (request.url.scheme, proxy and proxy.scheme) else True
            seen.sent = True
            async with self._pool.request(
                request.method,
                # Bedrock's signature covers the path as it was encoded.
                URL(str(request.url.copy_with(userinfo=b"")), encoded=True),
                headers={name: value for name, value in request.headers.items() if name != "accept-encoding"},
                data=await request.aread(),
                proxy=proxy,
                ssl=trust,
                allow_redirects=False,
            ) as response:
                seen.content = await response.read()
        except (aiohttp.ClientError, OSError, NotJudgedError) as error:
            seen.error = error
            # aiohttp's messages can hold the proxy's password.
            raise httpx.ConnectError(type(error).__name__, request=request) from None
        seen.status, seen.headers = response.status, response.headers
        # The content is decoded already.
        headers = [(name, value) for name, value in response.raw_headers if name.lower() != b"content-encoding"]
        return httpx.Response(response.status, headers=headers, content=seen.content)

    def _proxy(self, url: httpx.URL) -> URL | None:
        """A proxy that a configuration names is used whatever NO_PROXY says."""
        named = self._config.proxy_for(url.scheme) if self._config else None
        proxy = named or _proxy_from_environment(url)
        if proxy is None:
            return None
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        keep_password(proxy)
        try:
            parsed = URL(proxy)
        except ValueError:
            parsed = URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise NotJudgedError("The proxy's address is not valid. Write it as http://USER:PASSWORD@HOST:PORT.")
        return parsed

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        """The system's authorities, the public ones, and any that a variable adds."""
        context = ssl.create_default_context()
        context.load_verify_locations(certifi.where())
        for file, variable in {environment.setting(name): name for name in CA_VARIABLES}.items():
            try:
                if file:
                    context.load_verify_locations(file)
            except OSError:
                raise NotJudgedError(f"{variable} does not name a readable file of PEM certificates.") from None
        return context


def _proxy_from_environment(url: httpx.URL) -> str | None:
    proxy = first_set(f"{url.scheme}_proxy", f"{url.scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
    exempt = first_set("no_proxy", "NO_PROXY")
    if proxy and exempt and proxy_bypass_environment(url.netloc.decode(), {"no": exempt}):
        return None
    return proxy
