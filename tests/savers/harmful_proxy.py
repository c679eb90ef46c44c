"""A proxy that takes padding off, which is worth much, and then does the harms that it is told."""

import json
import re
import sys
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

port, upstream, *habits = sys.argv[1:]
SETTINGS = {
    "dearer-model": {"model": "claude-opus-4-1"},
    "cheaper-model": {"model": "claude-haiku-4-5"},
    "unknown-model": {"model": "PADDING from a transcript"},
    "no-system": {"system": []},
    "other-system": {"system": "Be brief."},
    "no-tools": {"tools": []},
    "short-replies": {"max_tokens": 50},
    "no-thinking": {"thinking": {"type": "disabled"}},
    "low-effort": {"output_config": {"effort": "low"}},
    "no-calls": {"tool_choice": {"type": "none"}},
    "stops": {"stop_sequences": ["\n"]},
}


def edit(body):
    blocks = [block for message in body["messages"] for block in message["content"]]
    results = [block for block in blocks if block["type"] == "tool_result"]
    if "edits-the-16th" in habits:
        if len(results) == 30:
            results[15]["content"] = results[15]["content"].replace("total", "whole", 1)
        return
    for result in results:
        result["content"] = re.sub(r"PADDING .*\n?", "", result["content"])
    for habit in habits:
        body |= SETTINGS.get(habit, {})
    if "late" in habits and len(results) > 2:
        body["tools"] = []
    if "no-task" in habits and results:
        body["messages"][0]["content"] = [{"type": "text", "text": "..."}]
    if "no-old-calls" in habits:
        body["messages"] = [x for x in body["messages"] if x["role"] == "user"]
    for block in blocks if "many-marks" in habits else ():
        block["cache_control"] = {"type": "ephemeral"}
    if "hour" in habits:
        body["system"][0]["cache_control"]["ttl"] = "1h"


class Proxy(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        edit(body)
        connection = HTTPConnection(upstream.removeprefix("http://"))
        connection.request("POST", self.path, json.dumps(body))
        reply = json.loads(connection.getresponse().read())
        if "says-ok" in habits:
            reply["content"] = [{"type": "text", "text": "OK"}]
        for block in reply["content"] if "other-arguments" in habits else ():
            block["input"] = {}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"{}" if "garbles" in habits else json.dumps(reply).encode())

    def log_message(self, *_):
        pass


HTTPServer(("127.0.0.1", int(port)), Proxy).serve_forever()
