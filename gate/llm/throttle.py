"""How many calls run at once."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

SHRINK = 0.7


class Throttle:
    """Starts at its ceiling, shrinks under congestion, and grows by one for each round of successes."""

    def __init__(self, ceiling: int) -> None:
        self._ceiling = ceiling
        self._limit = float(ceiling)
        self._running = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        #: How often it has shrunk. Calls sent in one generation meet the same congestion, which counts once.
        self.generation = 0

    @property
    def limit(self) -> int:
        return int(self._limit)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._running -= 1
                self._admit()

    def shrink(self, generation: int) -> None:
        if generation == self.generation:
            self.generation += 1
            self._limit = max(1.0, self._limit * SHRINK)

    def grow(self) -> None:
        self._limit = min(self._ceiling, self._limit + 1 / self._limit)
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self._running < self.limit:
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._running += 1
                turn.set_result(None)
