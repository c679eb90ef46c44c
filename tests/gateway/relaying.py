"""A recorder in front of a provider on loopback, and a client that shows every byte."""

import json
import os
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from unittest.mock import patch
from urllib.parse import urlsplit

from tare.gateway.destinations import find_destinations
from tare.gateway.recorder import recording
from tare.gateway.recording.writing import new_recording
from tare.gateway.routes import BASE_VARIABLES
from tare.gateway.server import listen

ASK = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Go."}]}).encode()


def pointed_at(url):
    """Every provider's variable, so that no test can reach a real one."""
    assert url.startswith("http://127.0.0.1:")
    return {name: url for names in BASE_VARIABLES.values() for name in names}


@contextmanager
def relaying(handler, path):
    with (
        listen(handler, cancels=True) as provider,
        patch.dict(os.environ, pointed_at(provider.url)),
    ):
        destinations = find_destinations()
        with new_recording(path) as writer, recording(writer, destinations) as recorder:
            yield f"{recorder.url}/OPENAI_BASE_URL"


@contextmanager
def asking(url, path="/v1/messages", body=ASK, headers=None, method="POST"):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(method, urlsplit(url).path + path, body, headers or {})
        with connection.getresponse() as response:
            yield response
