"""The loopback model server."""

from tare.gateway.apis import Api, ModelRequest, read_reply, read_request, refusal, write_reply
from tare.gateway.apis.forms import Call, Json, Pacing, Piece, Prompt, RawReply, Reply
from tare.gateway.scripted import Exchange, Gateway, Responder, serve

__all__ = [
    "Api",
    "Call",
    "Exchange",
    "Gateway",
    "Json",
    "ModelRequest",
    "Pacing",
    "Piece",
    "Prompt",
    "RawReply",
    "Reply",
    "Responder",
    "read_reply",
    "read_request",
    "refusal",
    "serve",
    "write_reply",
]
