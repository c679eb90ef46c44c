"""A provider's errors as each API really spells them, since clients decide by their fields."""

from dataclasses import replace

from tare.gateway import Api, Json, RawReply
from tare.gateway.apis import as_json

RETRY_AFTER_SECONDS = 1
"""Providers give whole seconds. The official SDKs ignore 0, and may give up on a long wait."""

# Neither speaks of tokens or length, which some frameworks take for a full context.
_TOO_MANY = "This request would exceed your organization's rate limit of requests per minute."
_INVALID = "The request is not valid."


def rate_limit(api: Api) -> RawReply:
    if api == "gemini":  # which gives the wait in the body, and in no header
        wait = {
            "@type": "type.googleapis.com/google.rpc.RetryInfo",
            "retryDelay": f"{RETRY_AFTER_SECONDS}s",
        }
        return _gemini(429, _TOO_MANY, status="RESOURCE_EXHAUSTED", details=[wait])
    if api == "anthropic":
        reply = _anthropic(429, _TOO_MANY, "rate_limit_error")
    else:
        reply = _openai(429, _TOO_MANY, "requests", code="rate_limit_exceeded")
    return replace(reply, headers={"retry-after": str(RETRY_AFTER_SECONDS)})


def bad_request(api: Api) -> RawReply:
    if api == "gemini":
        return _gemini(400, _INVALID, status="INVALID_ARGUMENT")
    spell = _anthropic if api == "anthropic" else _openai
    return spell(400, _INVALID, "invalid_request_error")


def _anthropic(status: int, message: str, kind: str) -> RawReply:
    return as_json({"type": "error", "error": {"type": kind, "message": message}}, status)


def _openai(status: int, message: str, kind: str, code: str | None = None) -> RawReply:
    error: Json = {"message": message, "type": kind, "param": None, "code": code}
    return as_json({"error": error}, status)


def _gemini(code: int, message: str, **fields: object) -> RawReply:
    return as_json({"error": {"code": code, "message": message, **fields}}, code)
