"""Ends calls, those under way and those to come, with one cause."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gate.core.errors import NotJudgedError


class Brake:
    def __init__(self) -> None:
        self.cause: str | None = None
        # In order of arrival, which is the order in which asyncio's queues let go of waiters cheaply.
        self._guarded: dict[asyncio.Timeout, None] = {}

    def pull(self, cause: str) -> None:
        """The first cause stands."""
        if self.cause is None:
            self.cause = cause
            for timeout in self._guarded:
                timeout.reschedule(0)

    @asynccontextmanager
    async def guard(self) -> AsyncIterator[None]:
        """Raise NotJudgedError from the block as soon as the brake is pulled."""
        if self.cause is not None:
            raise NotJudgedError(self.cause)
        try:
            async with asyncio.timeout(None) as timeout:
                self._guarded[timeout] = None
                try:
                    yield
                finally:
                    del self._guarded[timeout]
        except TimeoutError:
            if timeout.expired():
                raise NotJudgedError(self.cause) from None
            raise
