"""The `semantic` extra: how alike texts are in meaning."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dreaming.errors import DreamingError
from dreaming.ledger import findings

MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_TOKENS = 128
_BLOCK = 512  # Rows of the table of scores that are in memory at once.

Neighbours = list[list[tuple[float, int]]]  # For each text, the score and position of its nearest others.


def is_installed() -> bool:
    return all(find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub", "numpy"))


class Embeddings:
    """MiniLM. Vectors are kept in the ledger, so only new text is ever encoded."""

    def __init__(
        self, db: sqlite3.Connection, cache: Path, folder: Path | None, notify: Callable[[str], None] | None
    ) -> None:
        self._db, self._cache, self._folder, self._notify = db, cache, folder, notify

    def _file(self, name: str) -> str:
        if self._folder:
            return str(self._folder / name)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if isinstance(found := try_to_load_from_cache(MODEL, name, self._cache), str):
            return found
        if self._notify and name == _FILES[0]:
            self._notify(f"Fetching {MODEL} (23 MB) into {self._cache}. This happens once, and sends nothing of yours.")
        return str(hf_hub_download(MODEL, name, cache_dir=self._cache, token=False))

    def _encode(self, texts: Sequence[str]) -> list[bytes]:
        import numpy
        import onnxruntime
        from tokenizers import Tokenizer

        try:
            session = onnxruntime.InferenceSession(self._file(_FILES[0]), providers=["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(self._file(_FILES[1])).compile()
        except Exception as error:  # Three libraries, with no common base for their errors.
            raise DreamingError(
                f"The semantic model could not be loaded ({str(error)[:200]}), so only words were compared. "
                'Try again with a network, or set "semantic" to its folder or to false.'
            ) from error
        vectors = []
        for text in texts:  # One at a time: this model's output varies with the rest of its batch.
            encoded = tokenizer.encode(text[:2000])
            ids = numpy.array(
                [[each for each, real in zip(encoded.ids, encoded.attention_mask, strict=True) if real][:_TOKENS]]
            )
            given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
            mean = session.run(None, {name: value.astype("int64") for name, value in given.items()})[0][0].mean(axis=0)
            vectors.append((mean / numpy.linalg.norm(mean)).astype("float16").tobytes())
        return vectors

    def _vectors(self, texts: Sequence[str]) -> Any:
        import numpy

        keys = [
            hashlib.sha256(f"{self._folder or MODEL} {text}".encode(errors="replace")).digest()[:16] for text in texts
        ]
        known = findings.vectors(self._db, keys)
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            fresh = dict(zip(new, self._encode(list(new.values())), strict=True))
            findings.save_vectors(self._db, fresh)
            known |= fresh
        return numpy.stack([numpy.frombuffer(known[key], "float16") for key in keys]).astype("float32")

    def neighbours(self, texts: Sequence[str], most: int) -> Neighbours:
        import numpy

        vectors, most, found = self._vectors(texts), min(most, len(texts) - 1), []
        for start in range(0, len(texts), _BLOCK):
            scores = vectors[start : start + _BLOCK] @ vectors.T
            scores[numpy.arange(len(scores)), numpy.arange(start, start + len(scores))] = -1
            for row, best in zip(scores, numpy.argpartition(-scores, most - 1, axis=1)[:, :most], strict=True):
                found.append(sorted(((float(row[at]), int(at)) for at in best), reverse=True))
        return found
