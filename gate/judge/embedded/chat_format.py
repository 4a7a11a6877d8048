"""Turns a prompt into tokens with the checkpoint's own chat template."""

import json
import re
from datetime import date
from pathlib import Path
from typing import NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from gate.judge.embedded.prompts import Prompt

# Templates print today's date. A fixed one keeps a verdict the same from day to day.
_TODAY = date(2025, 7, 1)
_SLOT = "\ue000"
_SURROGATE = re.compile("[\ud800-\udfff]")
# Transformers marks the assistant's text with this tag, which Jinja does not know.
_GENERATION_TAG = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")


class ChatFormat:
    """A checkpoint's tokenizer and chat template."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        added = [token.content for token in self._tokenizer.get_added_tokens_decoder().values()]
        self._control = re.compile("|".join(re.escape(text) for text in added if text.strip()) or "(?!)")

        settings_file, template_file = folder / "tokenizer_config.json", folder / "chat_template.jinja"
        settings = json.loads(settings_file.read_bytes()) if settings_file.is_file() else {}
        source = template_file.read_text(encoding="utf-8") if template_file.is_file() else settings.get("chat_template")
        if not isinstance(source, str):
            raise ValueError("it has no chat template")
        source = _GENERATION_TAG.sub(lambda tag: f"{tag[1]}{'endif' if tag[2] else 'if true'}{tag[3]}", source)
        marks = {key: settings.get(key) or "" for key in ("bos_token", "eos_token")}
        marks = {key: mark["content"] if isinstance(mark, dict) else mark for key, mark in marks.items()}
        self._template = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True).from_string(
            source, globals={**marks, "strftime_now": _TODAY.strftime, "raise_exception": _refuse}
        )

    def tokens(self, prompt: Prompt) -> tuple[list[str], list[str]]:
        """Return the tokens that come before the last message's text, and the rest."""
        texts = [prompt.instructions, *(text for pair in prompt.shown for text in pair), prompt.message]
        roles = ["system", *("user", "assistant") * len(prompt.shown), "user"]
        # The template sees only slots, so no text can set off its switches, such as SmolLM3's /think.
        messages = [{"role": role, "content": _SLOT} for role in roles]
        *frame, ending = self._template.render(
            messages=messages, add_generation_prompt=True, enable_thinking=False
        ).split(_SLOT)
        if len(frame) != len(texts):
            raise ValueError("its chat template leaves out a message")
        pieces = [piece for before, text in zip(frame, texts, strict=True) for piece in (before, self._plain(text))]
        return self._encode("".join(pieces[:-1])), self._encode(pieces[-1] + ending)

    def first_token(self, word: str) -> int:
        return int(self._tokenizer.encode(word, add_special_tokens=False).ids[0])

    def _plain(self, text: str) -> str:
        """Break up control tokens, so that a transcript cannot end its own message."""
        return self._control.sub(lambda token: f"{token[0][0]} {token[0][1:]}", _SURROGATE.sub("\ufffd", text))

    def _encode(self, text: str) -> list[str]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).tokens)


def _refuse(message: str) -> NoReturn:
    raise ValueError(f"its chat template says: {message}")
