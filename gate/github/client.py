"""One repository's part of the REST API, on github.com, Enterprise Server or Gitea."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from gate.core.errors import GateError
from gate.core.version import VERSION

if TYPE_CHECKING:
    from github.Requester import Requester

T = TypeVar("T")

ATTEMPTS = 3
#: In seconds. A job should not wait out an hourly rate limit for the sake of a comment.
LONGEST_WAIT = 60
ACTIONS_BOT = "github-actions[bot]"


class ApiError(GateError):
    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        #: How many seconds to wait before trying again. None when that would not help.
        self.wait = wait

    @property
    def denied(self) -> bool:
        """The token may not do this. GitHub says 404 for what a token may not see."""
        return self.status in (401, 403, 404) and self.wait is None


@contextmanager
def expected_shape() -> Iterator[None]:
    """A proxy or another server can answer 200 with anything. As a decorator, makes that an ApiError too."""
    try:
        yield
    except (LookupError, TypeError, AttributeError) as error:
        raise ApiError(f"an answer of an unexpected shape: {type(error).__name__}: {error}") from error


class Client:
    """Uses PyGithub's requester, not its objects: those follow the URLs in a reply, and fail on Gitea's."""

    def __init__(self, api_url: str, repository: str, token: str, sleep: Callable[[float], None] = time.sleep) -> None:
        self._api_url, self._token, self._sleep = api_url.rstrip("/"), token, sleep
        self._root = f"/repos/{repository}/"

    def send(self, verb: str, path: str, body: object = None) -> Any:
        """Make one request, once. A write that fails may still have been carried out."""
        return self._request(verb, self._root + path, body)[1]

    def get(self, path: str) -> Any:
        return self.retried(lambda: self.send("GET", path))

    def pages(self, path: str) -> Iterator[Any]:
        """Yield every item of a list. A page that fails is not retried."""
        for page in itertools.count(1):
            headers, items = self._request("GET", f"{self._root}{path}?per_page=100&page={page}")
            yield from items
            if not items or 'rel="next"' not in headers.get("link", ""):
                return

    def retried(self, step: Callable[[], T]) -> T:
        """Repeat a step after a failure that may pass. The step must be safe to repeat."""
        for _ in range(ATTEMPTS - 1):
            try:
                return step()
            except ApiError as error:
                if error.wait is None or error.wait > LONGEST_WAIT:
                    raise
                self._sleep(error.wait)
        return step()

    @cached_property
    def login(self) -> str:
        """The name under which this token writes."""
        try:
            return str(self._request("GET", "/user")[1]["login"])
        except ApiError as error:
            if not error.denied:
                raise
        # An App's token is no user, and `GITHUB_TOKEN` is one of those.
        try:
            reply = self._request("POST", self._requester.graphql_url, {"query": "query { viewer { login } }"})[1]
        except ApiError as error:
            if not error.denied:
                raise
            return ACTIONS_BOT
        app = ((reply.get("data") or {}).get("viewer") or {}).get("login", ACTIONS_BOT)
        return f"{app.removesuffix('[bot]')}[bot]"

    @cached_property
    def _requester(self) -> "Requester":
        from github import Auth, Github

        # PyGithub's own retries repeat a POST ten times without a pause, which can double a comment.
        return Github(
            auth=Auth.Token(self._token),
            base_url=self._api_url,
            user_agent=f"policyeval-action/{VERSION}",
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def _request(self, verb: str, url: str, body: object = None) -> tuple[dict[str, Any], Any]:
        from github import GithubException

        try:
            return self._requester.requestJsonAndCheck(verb, url, input=body)
        except GithubException as error:
            said = error.data.get("message") if isinstance(error.data, dict) else None
            message = f"HTTP {error.status}: {said}" if said else f"HTTP {error.status}"
            raise ApiError(message, error.status, _wait(error.status, error.headers or {}, message)) from error
        # The errors of `requests` are OSErrors. PyGithub adds these two for a reply that is not JSON and a redirect.
        except (OSError, ValueError, RuntimeError) as error:
            raise ApiError(f"no usable answer from {self._api_url}: {type(error).__name__}", wait=1) from error


def _wait(status: int, headers: dict[str, str], message: str) -> float | None:
    """A rate limit shows as 403 or as 429."""
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        return float("inf")
    if status == 429 or "rate limit" in message.lower():
        return LONGEST_WAIT
    return 1 if status >= 500 else None
