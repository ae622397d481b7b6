"""A frozen encoder's embeddings of inputs and outputs, as features for any method."""

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from rejbench.errors import InputError, naming
from rejbench.predictions import Predictions, field, has_text_inputs, with_fields
from rejbench.progress import counted, say
from rejbench.storage.cache import cache_folder
from rejbench.storage.code import code_digest
from rejbench.storage.digests import digest
from rejbench.text.encoder import Encoder, Tokens, truncation_notes
from rejbench.text.models import BATCH_ROWS, BATCH_TOKENS, by_length, single_threaded_workers

_MAX_TOKENS = 512


class FrozenEncoder:
    def __init__(self, name: str) -> None:
        self.name, self._encoder = name, Encoder.pretrained(name, _MAX_TOKENS)
        # Without the pooler, which is unused, and random where a checkpoint has none.
        weights = [w for key, w in self._encoder.state_dict().items() if ".pooler." not in key]
        self.fingerprint = digest(
            sorted(self._encoder.tokenizer.get_vocab().items()),
            [hashlib.sha256(weight.cpu().numpy().tobytes()).hexdigest() for weight in weights],
        )

    def embed(self, rows: Predictions) -> tuple[Predictions, list[str]]:
        """The rows with both unit vectors and their cosine as more features, and notes."""
        if not has_text_inputs(rows) or rows.outputs is None:
            raise InputError("an encoder needs text in input and output columns")
        pairs = list(zip(field(rows, "inputs"), rows.outputs, strict=True))
        texts = dict.fromkeys(text for pair in pairs for text in pair)
        tokens = {text: self._encoder.tokens(text) for text in texts}
        key = digest(self.fingerprint, code_digest(Encoder.__module__))
        path = cache_folder() / "embeddings" / f"{key[:32]}.sqlite"
        with naming(path):
            try:
                vectors = self._vectors(tokens, path)
            except sqlite3.Error as error:
                raise InputError(f"{error}; this cache may be deleted") from None
        both = np.array([vectors[text] for pair in pairs for text in pair], np.float32)
        given, made = both.reshape(len(pairs), 2, self._encoder.width).swapaxes(0, 1)
        own = [] if rows.features is None else [rows.features]
        features = np.column_stack([*own, given, made, (given * made).sum(axis=1)])
        cuts = ([tokens[text].cut[0] for text in pair] for pair in pairs)
        notes = [f"The features hold {self.name}'s embeddings of each input and output."]
        notes += truncation_notes(cuts, self._encoder.limit)
        return with_fields(rows, features=features), notes

    @torch.no_grad()
    def _unit_vectors(self, batch: list[Tokens]) -> np.ndarray:
        return torch.nn.functional.normalize(self._encoder(batch)).cpu().numpy()

    def _vectors(self, tokens: dict[str, Tokens], path: Path) -> dict[str, np.ndarray]:
        """Each batch is stored as it is made, so an interrupted run goes on from there."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=600)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (tokens TEXT PRIMARY KEY, data BLOB)")
            keys = {text: digest(row.ids) for text, row in tokens.items()}

            def stored(text: str) -> bytes:
                found = store.execute("SELECT data FROM vectors WHERE tokens = ?", (keys[text],))
                return next(found, [b""])[0]

            missing = {text: len(row.ids) for text, row in tokens.items() if not stored(text)}
            say(f"embedding {len(missing):,} texts; {len(tokens) - len(missing):,} are cached")
            batches = by_length(missing, BATCH_ROWS, BATCH_TOKENS)
            with single_threaded_workers(self._encoder.body.device) as workers:
                made = workers.map(self._unit_vectors, ([tokens[t] for t in b] for b in batches))
                for batch, vectors in zip(counted(batches, "batches embedded"), made, strict=True):
                    found = zip(map(keys.get, batch), map(bytes, vectors), strict=True)
                    with store:
                        store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", found)
            return {text: np.frombuffer(stored(text), np.float32) for text in tokens}
