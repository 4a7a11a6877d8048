"""Runs the embedded model off the event loop. Nothing is imported or downloaded until a prompt needs it."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from gate.core.digest import digest
from gate.core.errors import InputError, NotJudgedError
from gate.llm.remote import DRY_RUN
from gate.llm.session import Session
from gate.privacy.hub import download

if TYPE_CHECKING:
    from gate.judge.embedded_model import YesNoModel

DEFAULT = "google/flan-t5-base"
REVISIONS = {
    DEFAULT: "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "google/flan-t5-small": "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
}
FILES = ("config.json", "tokenizer.json", "model.safetensors")
#: A batch cannot be interrupted, and its memory grows with its length.
TOKENS_A_BATCH = 600
WORKERS = 2


class Reader:
    def __init__(self, name: str, session: Session) -> None:
        """`name` is `local`, `local/FOLDER` or `local/OWNER/MODEL`."""
        self._source = name.partition("/")[2] or DEFAULT
        self._session = session
        # A folder that a pull request adds must not stand in for a pinned model.
        self._folder = None if self._source in REVISIONS else _folder(self._source)
        self._revision = REVISIONS.get(self._source, "main")
        self._loading: asyncio.Future[YesNoModel] | None = None
        self._workers = asyncio.Semaphore(WORKERS)
        stats = [(self._folder / file).stat() for file in FILES] if self._folder else []
        self.identity = digest(self._source, self._revision, [(stat.st_size, stat.st_mtime_ns) for stat in stats])

    async def odds(self, prompts: Sequence[str]) -> list[float]:
        """Return the log-odds of a yes to each prompt. Raises NotJudgedError."""
        async with self._session.brake.guard():
            if self._session.dry_run:
                raise NotJudgedError(DRY_RUN)
            self._loading = self._loading or asyncio.ensure_future(self._load())
            model = await asyncio.shield(self._loading)
            odds: list[float] = []
            for batch in _batches([model.tokens(prompt) for prompt in prompts]):
                async with self._workers:
                    odds += await asyncio.to_thread(model.odds, batch)
            return odds

    async def _load(self) -> "YesNoModel":
        folder = self._folder or await _abandonable(lambda: download(self._source, self._revision, FILES))
        try:
            return await asyncio.to_thread(_model, folder, self.identity)
        # The readers of weights and of tokenizers raise plain Exception.
        except Exception as error:
            raise NotJudgedError(
                f"Could not load {self._source} ({error}). The embedded judge needs a Flan-T5 checkpoint, and room "
                "for a copy of it in the temporary folder."
            ) from error


def _folder(source: str) -> Path | None:
    folder = Path(source).expanduser()
    if not folder.is_dir() and source.count("/") == 1 and source[0].isalnum():
        return None
    if missing := [file for file in FILES if not (folder / file).is_file()]:
        raise InputError(
            f"The folder {source} has no {missing[0]}. After local/ write a folder that holds a Flan-T5 model, "
            f"or a model's full name on the Hugging Face hub, as in local/{DEFAULT}."
        )
    return folder


@lru_cache(maxsize=1)
def _model(folder: Path, identity: str) -> "YesNoModel":
    """One model serves every session of a process, for as long as its identity holds."""
    from gate.judge.embedded_model import YesNoModel

    return YesNoModel(folder)


def _abandonable(work: Callable[[], Path]) -> asyncio.Future[Path]:
    """The process waits for an executor's threads, so a download in one would outlast the deadline."""
    future: Future[Path] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


def _batches(prompts: Sequence[list[str]]) -> list[list[list[str]]]:
    batches: list[list[list[str]]] = []
    for prompt in prompts:
        if batches and max(map(len, [*batches[-1], prompt])) * (len(batches[-1]) + 1) <= TOKENS_A_BATCH:
            batches[-1].append(prompt)
        else:
            batches.append([prompt])
    return batches
