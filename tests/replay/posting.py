"""An app that only posts a list of requests, for changes that are easier to write as JSON."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from tare import api
from tare.gateway import RawReply, Reply, serve
from tests.checks import ROOT
from tests.gateway.relaying import pointed_at

EXCHANGES = sorted((ROOT.parent / "shared/exchanges").glob("*/*.json"))
MESSAGES, CHAT, RESPONSES = "/v1/messages", "/chat/completions", "/responses"
GEMINI = "/v1beta/models/gemini-2.5-flash:generateContent"
_APP = """
import json, os, sys
from http.client import HTTPConnection
from urllib.parse import urlsplit
for path, body, headers, variable in json.load(open(sys.argv[1])):
    base = urlsplit(os.environ[variable])
    link = HTTPConnection(base.netloc)
    link.request("POST", base.path + path, json.dumps(body).encode(), headers)
    print(link.getresponse().read().decode(), file=open(sys.argv[1] + ".replies", "a"))
"""


class Post(NamedTuple):
    path: str
    body: dict
    headers: dict = {}
    variable: str = "OPENAI_BASE_URL"


class PostingApp:
    def __init__(self, folder: Path, monkeypatch):
        self.recording, self._script = folder / "app.tare", folder / "requests.json"
        self._monkeypatch = monkeypatch

    def record(self, posts, replies=(), others=None):
        """The provider gives `replies` in turn, and then says "Noted."."""
        left = iter(replies)
        with serve(lambda _: next(left, Reply("Noted.")), cache=True, others=others) as provider:
            for name, url in pointed_at(provider.url).items():
                self._monkeypatch.setenv(name, url)
            api.record(self._command(posts), out=self.recording)
        return self

    def replay(self, posts, **options):
        return api.replay(self.recording, self._command(posts), **options)

    @property
    def last_reply(self):
        return json.loads(Path(f"{self._script}.replies").read_text().splitlines()[-1])

    def _command(self, posts):
        self._script.write_text(json.dumps([Post(*x) for x in posts]))
        return [sys.executable, "-S", "-c", _APP, str(self._script)]


def real_exchanges(path):
    """Each as a `Post`, with the provider's reply."""
    for x in json.loads(path.read_text()):
        raw = RawReply(x["status"], x["content_type"], x["response"].encode())
        yield Post(x["path"].partition("?")[0], x["request"]), raw
