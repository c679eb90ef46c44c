"""A scripted provider for app.py. Tests replay only what they recorded from it themselves."""

import re
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tare import api
from tare.gateway import Call, RawReply, Reply, serve
from tests.gateway.relaying import pointed_at

APP = [sys.executable, "-S", str(Path(__file__).with_name("app.py"))]


def shop(request):
    """Looks the order up, then answers each question."""
    last = request.prompt.pieces[-1]
    if last.kind == "user" and (number := re.search(r"\d+", last.text)):
        return Reply(calls=(Call("find_order", {"number": number[0]}),))
    return Reply("It left on Monday." if last.kind == "result" else "It comes on Friday, I hope.")


def echo(method, path, body):
    return RawReply(200, "application/json", body)


@contextmanager
def provider(responder=shop):
    """Every provider's address leads here, so that nothing can leave the machine."""
    with serve(responder, cache=True, others=echo) as server, pytest.MonkeyPatch.context() as patch:
        for name, url in pointed_at(server.url).items():
            patch.setenv(name, url)
        yield server


def app(words=""):
    return [*APP, *shlex.split(words)]


def record(path, words="", responder=shop):
    with provider(responder):
        api.record(app(words), out=path)
    return path
