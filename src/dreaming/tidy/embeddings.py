"""Scoring how alike texts are in meaning, with the small embedding model of the `semantic` extra.

The extra's libraries are imported only where they are used, because they are slow to load and may be absent.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from dreaming.errors import DreamingError
from dreaming.ledger import findings

MODEL = "Xenova/all-MiniLM-L6-v2"

_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")
_WEIGHTS_FILE = "onnx/model_quantized.onnx"
_TOKENIZER_FILE = "tokenizer.json"

# How much of a text is encoded.
_MAX_CHARACTERS = 2000
_MAX_TOKENS = 128

_KEY_BYTES = 16
_ROWS_AT_ONCE = 512  # Of the table of scores, which is never in memory whole.


class Neighbour(NamedTuple):
    """A text that is near another in meaning."""

    score: float  # The cosine of their vectors.
    position: int


def is_installed() -> bool:
    """Return whether all the libraries of the `semantic` extra can be imported."""
    return all(find_spec(name) for name in _LIBRARIES)


class Embeddings:
    """The model, and the vectors that it has made. They are kept in the ledger, so only new text is ever encoded.

    The model is read from `folder`. Without one it is fetched into `cache` on first use, and `notify` is told.
    """

    def __init__(
        self, db: sqlite3.Connection, cache: Path, folder: Path | None, notify: Callable[[str], None] | None
    ) -> None:
        self._db = db
        self._cache = cache
        self._folder = folder
        self._notify = notify

    def neighbours(self, texts: Sequence[str], most: int) -> list[list[Neighbour]]:
        """Return, for each text, up to `most` of the others, the nearest first.

        Raise DreamingError if the model is needed and cannot be loaded.
        """
        import numpy

        vectors = self._vectors(texts)
        most = min(most, len(texts) - 1)
        all_neighbours = []
        for start in range(0, len(texts), _ROWS_AT_ONCE):
            scores = vectors[start : start + _ROWS_AT_ONCE] @ vectors.T
            rows = numpy.arange(len(scores))
            scores[rows, start + rows] = -1  # No text is its own neighbour.
            nearest = numpy.argpartition(-scores, most - 1, axis=1)[:, :most]
            for row, positions in zip(scores, nearest, strict=True):
                neighbours = []
                for position in positions:
                    neighbours.append(Neighbour(float(row[position]), int(position)))
                all_neighbours.append(sorted(neighbours, reverse=True))
        return all_neighbours

    def _vectors(self, texts: Sequence[str]) -> Any:
        """Return a matrix with a row for each text."""
        import numpy

        keys = [self._key(text) for text in texts]
        vectors = findings.vectors(self._db, keys)
        new_texts = {}
        for key, text in zip(keys, texts, strict=True):
            if key not in vectors:
                new_texts[key] = text
        if new_texts:
            new_vectors = self._encode_all(new_texts)
            findings.save_vectors(self._db, new_vectors)
            vectors |= new_vectors
        rows = [numpy.frombuffer(vectors[key], "float16") for key in keys]
        return numpy.stack(rows).astype("float32")

    def _key(self, text: str) -> bytes:
        model_and_text = f"{self._folder or MODEL} {text}"
        return hashlib.sha256(model_and_text.encode(errors="replace")).digest()[:_KEY_BYTES]

    def _encode_all(self, texts: dict[bytes, str]) -> dict[bytes, bytes]:
        """Return the vector of each text, under the text's key."""
        import onnxruntime
        from tokenizers import Tokenizer

        try:
            model = onnxruntime.InferenceSession(self._locate(_WEIGHTS_FILE), providers=["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(self._locate(_TOKENIZER_FILE)).compile()
        except Exception as error:  # Three libraries, with no common base for their errors.
            raise DreamingError(
                f"The semantic model could not be loaded ({str(error)[:200]}), so only words were compared. "
                'Try again with a network, or set "semantic" to its folder or to false.'
            ) from error
        # One at a time: this model's output varies with the rest of its batch.
        return {key: _encode(model, tokenizer, text) for key, text in texts.items()}

    def _locate(self, name: str) -> str:
        """Return the path of one of the model's files, after fetching it if need be."""
        if self._folder:
            return str(self._folder / name)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached_path = try_to_load_from_cache(MODEL, name, self._cache)
        if isinstance(cached_path, str):
            return cached_path
        if self._notify and name == _WEIGHTS_FILE:
            self._notify(f"Fetching {MODEL} (23 MB) into {self._cache}. This happens once, and sends nothing of yours.")
        return str(hf_hub_download(MODEL, name, cache_dir=self._cache, token=False))


def _encode(model: Any, tokenizer: Any, text: str) -> bytes:
    """Return a text's vector: the mean of its tokens' vectors, scaled to length 1, in 16-bit floats."""
    import numpy

    encoding = tokenizer.encode(text[:_MAX_CHARACTERS])
    unpadded_ids = []
    for token_id, is_real in zip(encoding.ids, encoding.attention_mask, strict=True):
        if is_real:
            unpadded_ids.append(token_id)
    batch = numpy.array([unpadded_ids[:_MAX_TOKENS]], dtype="int64")
    inputs = {"input_ids": batch, "attention_mask": numpy.ones_like(batch), "token_type_ids": numpy.zeros_like(batch)}

    outputs = model.run(None, inputs)
    token_vectors = outputs[0][0]  # The first output, for the only text in the batch.
    mean = token_vectors.mean(axis=0)
    unit_vector = mean / numpy.linalg.norm(mean)
    return bytes(unit_vector.astype("float16").tobytes())
