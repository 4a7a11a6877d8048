"""Which judge a model's name stands for."""

from gate import environment
from gate.core.errors import InputError
from gate.judge.asker import Asker
from gate.judge.protocol import Judge
from gate.judge.remote import RemoteJudge
from gate.llm.cache import Cache
from gate.llm.model import Model
from gate.llm.remote import RemoteModel
from gate.llm.session import Session

DEFAULT_MODEL = "openai/gpt-5.4"
EMBEDDED = "local"


def is_embedded(name: str) -> bool:
    return name.partition("/")[0] == EMBEDDED


def model_named(name: str | None, base_url: str | None = None) -> str:
    """In CI the embedded judge runs only when named, so that a missing secret cannot swap the judge."""
    remote = base_url or environment.setting("OPENAI_API_KEY") or environment.in_ci()
    return name or (DEFAULT_MODEL if remote else EMBEDDED)


class Judges:
    """Builds each judge once, on one session and one cache."""

    def __init__(
        self,
        session: Session,
        cache: Cache,
        *,
        base_url: str | None = None,
        max_tokens: int | None = None,
        one_run: bool = False,
    ) -> None:
        self.session = session
        self.cache = cache
        self._base_url = base_url
        self._max_tokens = max_tokens
        self._one_run = one_run
        self._models: dict[str, Model] = {}
        self._askers: dict[tuple[str, int, bool], Asker] = {}
        self._judges: dict[tuple[str, int, bool], Judge] = {}

    def judge(self, model: str | Model | None, *, votes: int = 1, mask_pii: bool = False) -> Judge:
        model = self._named(model)
        if not isinstance(model, str):
            return RemoteJudge(self._new_asker(model, votes, mask_pii))
        key = (model, votes, mask_pii)
        if key not in self._judges:
            self._judges[key] = self._embedded(model) if is_embedded(model) else RemoteJudge(self._asker(*key))
        return self._judges[key]

    def asker(self, model: str | Model | None, *, purpose: str, mask_pii: bool = False) -> Asker:
        model = self._named(model)
        if not isinstance(model, str):
            return self._new_asker(model, 1, mask_pii)
        if is_embedded(model):
            raise InputError(
                f"{purpose} needs a chat model, which the embedded judge is not. Name one, "
                f"such as --model {DEFAULT_MODEL} or --model ollama_chat/llama3.1, or set OPENAI_API_KEY."
            )
        return self._asker(model, 1, mask_pii)

    def _named(self, model: str | Model | None) -> str | Model:
        return model_named(None, self._base_url) if model is None else model

    def _embedded(self, name: str) -> Judge:
        from gate.judge.embedded import EmbeddedJudge

        return EmbeddedJudge(name, self.session, self.cache)

    def _asker(self, name: str, votes: int, mask_pii: bool) -> Asker:
        if name not in self._models:
            self._models[name] = RemoteModel(name, self.session, base_url=self._base_url, max_tokens=self._max_tokens)
        if (name, votes, mask_pii) not in self._askers:
            self._askers[name, votes, mask_pii] = self._new_asker(self._models[name], votes, mask_pii)
        return self._askers[name, votes, mask_pii]

    def _new_asker(self, model: Model, votes: int, mask_pii: bool) -> Asker:
        return Asker(model, self.session, self.cache, mask_pii=mask_pii, votes=votes, one_run=self._one_run)
