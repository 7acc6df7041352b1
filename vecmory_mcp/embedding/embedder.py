"""Runs a sentence-transformers model on ONNX Runtime."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from vecmory_mcp.embedding import files, languages
from vecmory_mcp.errors import ModelError, describe

Floats = NDArray[np.float32]

_CHARACTERS_PER_TOKEN = 12  # generous: only spares the tokenizer text that it would cut anyway
_WORTH_THREADS = 4
_LARGEST_ENGLISH_VOCABULARY = 60_000  # one for many languages has 100,000 tokens or more
_ENGLISH_WORDS = "thoroughly acknowledged shortly afterwards"  # a token each, only if made for it
_NEEDS = (
    "it needs Python 3.11 to 3.14 (3.13 on an Intel Mac), glibc on Linux, "
    "and the Visual C++ runtime on Windows"
)


class Embedder:
    def __init__(self, spec: files.Spec, folder: Path) -> None:
        try:
            import onnxruntime
        except (ImportError, OSError) as error:
            raise ModelError(f"ONNX Runtime does not load ({describe(error)}); {_NEEDS}") from error
        self.spec = spec
        self.folder = folder
        options = onnxruntime.SessionOptions()
        # More gain little on a short text unless they spin, which doubles it on a busy machine.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / files.TOKENIZER))
            self._session = onnxruntime.InferenceSession(
                str(folder / files.ONNX), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # both libraries raise bare exceptions
            raise ModelError(
                f"the model in {folder} cannot be loaded; run `vecmory model use {spec.name}`"
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(spec.max_tokens)
        self._inputs = [given.name for given in self._session.get_inputs()]
        tokens = self._tokenizer.encode(_ENGLISH_WORDS, add_special_tokens=False)
        self._is_english_only = (
            len(tokens) == len(_ENGLISH_WORDS.split())
            and self._tokenizer.get_vocab_size(with_added_tokens=False)
            <= _LARGEST_ENGLISH_VOCABULARY
        )

    def can_read(self, text: str) -> bool:
        """If not, its vector is no evidence of what the text is about."""
        return not (self._is_english_only and languages.is_foreign(text))

    def embed(self, texts: Sequence[str]) -> Floats:
        """One unit vector a text. A first line is a title, and makes up half of the vector."""
        try:
            if len(texts) < _WORTH_THREADS:
                return np.array([self._titled(text) for text in texts])
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
                return np.array(list(pool.map(self._titled, texts)))
        except Exception as error:
            raise ModelError(f"the model failed ({describe(error)})") from error

    def _titled(self, text: str) -> Floats:
        title, _, body = text.strip().partition("\n")
        return _unit(self._one(title) + self._one(text)) if body else self._one(title)

    def _one(self, text: str) -> Floats:
        # Never a batch: int8 models scale a whole batch at once, so each text would sway the rest.
        text = text[: self.spec.max_tokens * _CHARACTERS_PER_TOKEN]
        ids = np.array([self._tokenizer.encode(text.encode(errors="replace").decode()).ids])
        zeros = np.zeros(ids.shape, ids.dtype)
        offered = {"input_ids": ids, "attention_mask": zeros + 1, "token_type_ids": zeros}
        output = self._session.run(None, {name: offered[name] for name in self._inputs})[0][0]
        if output.ndim == 2:
            output = output[0] if self.spec.pooling == "cls" else output.sum(axis=0) / len(output)
        return _unit(output)


def _unit(vector: Floats) -> Floats:
    length = float(np.sqrt(vector.dot(vector)))
    return (vector / max(length, 1e-9)).astype(np.float32, copy=False)
