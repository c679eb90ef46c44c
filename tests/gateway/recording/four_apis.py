"""Records a short chat in each API: `python -m tests.gateway.recording.four_apis FILE`.

A release keeps such a file, which later ones must still open.
"""

import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

from tare.gateway import Reply, read_request, serve
from tare.gateway.recording import read_recording
from tare.replay.record import record
from tests.gateway.recording.accepting import append_run
from tests.gateway.relaying import pointed_at

SAID = [("user", "Where is the parcel of order 1042, please?"), ("assistant", "In Lyon.")]
SAID += [("user", "Merci ☺")]


def chat():
    for turns in (1, 3):
        stream, said = turns > 1, SAID[:turns]
        messages = [{"role": role, "content": text} for role, text in said]
        contents = [
            {"role": x.replace("assistant", "model"), "parts": [{"text": y}]} for x, y in said
        ]
        claude = {"model": "claude-haiku-4-5", "messages": messages, "stream": stream}
        gpt = {"model": "gpt-4o", "stream": stream}
        usage = {"stream_options": {"include_usage": True}}
        gemini = f"/v1beta/models/gemini-2.5-flash:{'streamG' if stream else 'g'}enerateContent"
        for variable, path, body in (
            ("ANTHROPIC_BASE_URL", "/v1/messages/count_tokens", claude),
            ("ANTHROPIC_BASE_URL", "/v1/messages", claude),
            ("OPENAI_BASE_URL", "/chat/completions", {**gpt, "messages": messages, **usage}),
            ("OPENAI_BASE_URL", "/responses", {**gpt, "input": messages}),
            ("GOOGLE_GEMINI_BASE_URL", gemini, {"contents": contents}),
        ):
            urlopen(Request(os.environ[variable] + path, json.dumps(body).encode())).read()


def make(file):
    with serve(lambda request: Reply("In Lyon."), cache=True) as provider:
        os.environ.update(pointed_at(provider.url))
        record([sys.executable, "-m", __spec__.name], out=file)
    first = read_recording(file).exchanges[0].request
    append_run(file, [[(read_request(first.path, first.body.replace(b"please", b"now")), 0)]])


if __name__ == "__main__":
    make(Path(sys.argv[1])) if sys.argv[1:] else chat()
