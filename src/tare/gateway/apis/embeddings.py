"""Embeddings, in OpenAI's API, which Azure and many others share, and in Gemini's."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from tare.gateway.apis.content import as_blocks, at, string, without
from tare.gateway.apis.forms import Json, RawReply, compact

_OPENAI_PATH = re.compile(r"(?:/deployments/([^/]+))?/embeddings/?$")
_GEMINI_PATH = re.compile(r"/([^/:]+):(?:(batchE)|e)mbedContents?/?$")


@dataclass(frozen=True)
class EmbeddingRequest:
    model: str
    texts: tuple[str, ...]
    """A text that was sent as token numbers stands as their JSON."""
    settings: Json
    """All else in the request, such as `dimensions`, which may change the vectors."""
    shape: str
    """The form that its reply must have: `openai`, `gemini` or `gemini-batch`."""
    tokens_sent: int = 0
    """How many token numbers it held in place of text."""


@dataclass(frozen=True)
class EmbeddingReply:
    vectors: tuple[object, ...]
    """One for each text, as the provider wrote it: numbers, or base64."""
    model: str
    tokens: int | None
    """None where the provider gives no count, as Gemini often does."""


def is_embedding_path(path: str) -> bool:
    return bool(_OPENAI_PATH.search(path) or _GEMINI_PATH.search(path))


def read_request(path: str, body: bytes) -> EmbeddingRequest | None:
    """Read a request for embeddings, or return None if it is anything else."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if found := _OPENAI_PATH.search(path):
            return _openai_request(json.loads(body), found[1] or "")
        if found := _GEMINI_PATH.search(path):
            return _gemini_request(json.loads(body), found[1], is_batch=bool(found[2]))
    return None


def _openai_request(body: Json, deployment: str) -> EmbeddingRequest:
    given = body["input"]
    is_one = not isinstance(given, list) or (given and isinstance(given[0], int))
    inputs = [given] if is_one else given
    return EmbeddingRequest(
        string(body.get("model")) or deployment,
        tuple(map(string, inputs)),
        without(body, "model", "input", "user"),
        "openai",
        sum(len(x) for x in inputs if isinstance(x, list)),
    )


def _gemini_request(body: Json, model: str, *, is_batch: bool) -> EmbeddingRequest:
    asked = body["requests"] if is_batch else [body]
    texts = (
        "".join(string(part.get("text", part)) for part in as_blocks(x["content"]["parts"]))
        for x in asked
    )
    settings = [without(x, "model", "content") for x in asked]
    shared = settings[0] if all(x == settings[0] for x in settings) else {"requests": settings}
    return EmbeddingRequest(model, tuple(texts), shared, "gemini-batch" if is_batch else "gemini")


def read_reply(request: EmbeddingRequest, raw: RawReply) -> EmbeddingReply | None:
    """Read the vectors of a reply, or return None for an error or an incomplete reply."""
    if raw.status != 200:
        return None
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        whole = json.loads(raw.body)
        if request.shape == "openai":
            ordered = sorted(whole["data"], key=lambda x: x.get("index") or 0)
            vectors = [x["embedding"] for x in ordered]
            count = at(whole, "usage", "prompt_tokens") or at(whole, "usage", "total_tokens")
        else:
            vectors = whole.get("embeddings") or [whole["embedding"]]
            count = at(whole, "usageMetadata", "promptTokenCount")
        tokens = count if isinstance(count, int) and count > 0 else None
        return EmbeddingReply(tuple(vectors), string(whole.get("model")) or request.model, tokens)
    return None


def write_reply(request: EmbeddingRequest, vectors: Sequence[object], tokens: int) -> RawReply:
    """Write a reply from recorded vectors, for a request that batches their texts in
    another way.
    """
    whole: Json
    if request.shape == "openai":
        data = [{"object": "embedding", "index": i, "embedding": x} for i, x in enumerate(vectors)]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        whole = {"object": "list", "model": request.model, "data": data, "usage": usage}
    else:
        is_batch = request.shape == "gemini-batch"
        whole = {"embeddings": list(vectors)} if is_batch else {"embedding": vectors[0]}
    return RawReply(200, "application/json", compact(whole).encode())
