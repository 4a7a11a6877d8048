"""What applies to every API call of this process. The pytest plugin imports this, so it loads nothing else."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    #: For calls that name no model.
    model: str | None = None
    #: Guidance for the judge, for calls that give none.
    system_prompt: str | None = None
    base_url: str | None = None
    #: None keeps answers in memory only.
    cache_dir: str | None = None
    concurrency: int = 32
    max_tokens: int | None = None
    #: Seconds for one API call, with all its requests and retries.
    timeout: float | None = None


current = Settings()
