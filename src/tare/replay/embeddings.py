"""Recorded embeddings, found by model and text, however the app batches its texts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tare.gateway import RawReply
from tare.gateway.apis import embeddings, unweighed
from tare.gateway.apis.embeddings import EmbeddingRequest
from tare.gateway.apis.forms import Field
from tare.gateway.recording import RecordedEmbedding
from tare.replay.field_differences import IgnoredFields
from tare.replay.quoting import opening
from tare.replay.result import Divergence


class Key(NamedTuple):
    """All that a vector depends on."""

    text: str
    model: str
    settings: frozenset[Field]


class Vector(NamedTuple):
    values: object
    model: str
    """As the reply named it."""
    tokens: float
    """Its text's share of what the provider counted for the batch."""


class EmbeddingReplies:
    """Gives out the vectors of one recording to one process."""

    def __init__(
        self,
        recorded: Sequence[RecordedEmbedding],
        count: Callable[[str], int],
        ignored: IgnoredFields,
    ) -> None:
        self._ignored = ignored
        self._vectors: dict[Key, Vector] = {}
        self._replies: dict[tuple[Key, ...], RawReply] = {}
        self._recorded: Counter[Key] = Counter()
        self._asked: Counter[Key] = Counter()
        self._refused: list[Divergence] = []
        for exchange in recorded:
            keys = self._keys(exchange.request)
            if len(exchange.vectors) != len(keys):  # an error, unless a retry was answered
                self._replies.setdefault(keys, exchange.raw)
                continue
            self._replies[keys] = exchange.raw
            self._recorded.update(keys)
            sizes = [max(1, count(text)) for text in exchange.request.texts]
            tokens = exchange.tokens or exchange.request.tokens_sent or sum(sizes)
            for key, values, size in zip(keys, exchange.vectors, sizes, strict=True):
                self._vectors[key] = Vector(values, exchange.model, tokens * size / sum(sizes))

    def answer(self, request: EmbeddingRequest) -> RawReply | None:
        """A reply made of recorded vectors, or None if one of them is missing."""
        keys = self._keys(request)
        if unknown := [key for key in keys if key not in self._vectors]:
            if keys not in self._replies:
                self._refused.append(self._why_unknown(unknown[0]))
            return self._replies.get(keys)
        self._asked.update(keys)
        if (same := self._replies.get(keys)) and same.status == 200:
            return same
        vectors = [self._vectors[key] for key in keys]
        tokens = round(sum(x.tokens for x in vectors))
        return embeddings.write_reply(request, [x.values for x in vectors], tokens)

    @property
    def recorded_tokens(self) -> dict[str, int]:
        return self._tokens(self._recorded)

    @property
    def asked_tokens(self) -> dict[str, int]:
        """The tokens that the app had embedded, by model. A text counts each time that
        it is sent.
        """
        return self._tokens(self._asked)

    def divergences(self) -> Iterator[Divergence]:
        yield from self._refused
        text = "A recorded text was not embedded: the app dropped it, or kept its vector on disk"
        for key in self._vectors:
            if key not in self._asked:
                yield Divergence("unused-reply", text, opening(key.text))

    def _tokens(self, times: Counter[Key]) -> dict[str, int]:
        by_model: dict[str, float] = {}
        for key, vector in self._vectors.items():
            by_model[vector.model] = by_model.get(vector.model, 0) + times[key] * vector.tokens
        return {model: round(tokens) for model, tokens in by_model.items()}

    def _keys(self, request: EmbeddingRequest) -> tuple[Key, ...]:
        encoding = request.settings.get("encoding_format") or "float"
        fields = unweighed.of_request({**request.settings, "encoding_format": encoding})
        settings = frozenset(x for x in fields if not self._ignored.covers(x.name))
        return tuple(Key(text, request.model, settings) for text in request.texts)

    def _why_unknown(self, key: Key) -> Divergence:
        text, model, settings = key
        other = next((x for x in self._vectors if x.text == text), None)
        if other is None:
            return Divergence("no-match", "No recorded embedding is of this text", opening(text))
        if other.model != model:
            change = f"{opening(other.model)} → {opening(model)}"
            return Divergence("model", "The embedding model changed", change)
        name = min(settings ^ other.settings).name
        return Divergence("setting", f"An embedding's field {name} changed", field=name)
