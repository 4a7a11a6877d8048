"""What the models of one run share."""

from gate.core.result import Usage
from gate.llm.brake import Brake


class Session:
    def __init__(self, *, concurrency: int = 32, max_cost: float | None = None, dry_run: bool = False) -> None:
        self.concurrency = concurrency
        self.max_cost = max_cost
        self.dry_run = dry_run
        self.usage = Usage()
        self.notices: list[str] = []
        self.brake = Brake()

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def stop(self, cause: str) -> None:
        self.brake.pull(cause)

    @property
    def stopped(self) -> str | None:
        return self.brake.cause

    async def aclose(self) -> None:
        pass
