"""Flan-T5 on CTranslate2: a prompt in, the log-odds of yes against no out."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from gate.core.errors import NotJudgedError
from gate.judge.embedded_text import spelt
from gate.judge.embedded_weights import ANSWERS, NO, YES, convert

#: The length that the model was trained on.
MOST_TOKENS = 512


class YesNoModel:
    def __init__(self, checkpoint: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._alphabet = {" ", *(token for token in self._tokenizer.get_vocab() if len(token) == 1)}
        # The hub's cache may be read-only, and the translator keeps no file open.
        with tempfile.TemporaryDirectory() as folder:
            convert(checkpoint, Path(folder))
            self._translator = ctranslate2.Translator(folder, compute_type="float32", intra_threads=1, inter_threads=2)

    def tokens(self, prompt: str) -> list[str]:
        """Raises NotJudgedError rather than leave any of the prompt unread."""
        encoding = self._tokenizer.encode(spelt(prompt, self._alphabet))
        if self._tokenizer.token_to_id("<unk>") in encoding.ids:
            raise NotJudgedError("The text has letters that the embedded judge cannot read. Name a model with --model.")
        if len(encoding.ids) > MOST_TOKENS:
            raise NotJudgedError(
                f"The text is too long for the embedded judge, which reads {MOST_TOKENS} tokens at once. "
                "Name a model with --model."
            )
        return list(encoding.tokens)

    def odds(self, prompts: Sequence[list[str]]) -> list[float]:
        results = self._translator.translate_batch(
            prompts, beam_size=1, max_decoding_length=1, min_decoding_length=0, return_logits_vocab=True
        )
        odds = []
        for result in results:
            logits = dict(zip(ANSWERS, np.array(result.logits[0][0]).ravel(), strict=True))
            yes, no = (np.logaddexp.reduce([logits[token] for token in answer]) for answer in (YES, NO))
            odds.append(float(yes - no))
        if not all(map(math.isfinite, odds)):
            raise NotJudgedError("The embedded judge's scores are not numbers. Download its model again.")
        return odds
