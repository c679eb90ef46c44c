"""A proxy that edits each request as its third argument says."""

import json
import sys
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

port, upstream, habit = sys.argv[1:]


def edit(body):
    blocks = [block for message in body["messages"] for block in message["content"]]
    results = [block for block in blocks if block["type"] == "tool_result"]
    for result in results[:-1] if habit == "forgets" else results:
        if habit in ("empties", "forgets"):
            result["content"] = "..."
        elif habit == "trims":
            result["content"] = result["content"].replace(" padding", "")
    if habit == "dates":
        body["system"][0]["text"] += f" Request {len(blocks)}."
    if habit == "adds-a-tool":
        body["tools"].append({"name": "retrieve", "description": "word " * 80, "input_schema": {}})
    return body


class Editor(BaseHTTPRequestHandler):
    def do_POST(self):
        body = edit(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        for _ in range(2 if habit == "asks-twice" else 1):
            connection = HTTPConnection(upstream.removeprefix("http://"))
            connection.request("POST", self.path, json.dumps(body))
            reply = connection.getresponse().read()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(reply)


if habit == "cannot-start":
    sys.exit("no licence file")
HTTPServer(("127.0.0.1", int(port)), Editor).serve_forever()
