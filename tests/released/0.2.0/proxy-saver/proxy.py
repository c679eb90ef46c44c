"""Drops each repeated line of a tool's result."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import groupby
from urllib.request import Request, urlopen


def shorten(value):
    if value.get("type") == "tool_result" and isinstance(value["content"], str):
        value["content"] = "\n".join(line for line, _ in groupby(value["content"].split("\n")))
    return value


class Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])), object_hook=shorten)
        headers = {name: self.headers[name] for name in ("content-type", "x-api-key")}
        reply = urlopen(Request(sys.argv[2] + self.path, json.dumps(body).encode(), headers))
        self.send_response(200)
        self.send_header("content-type", reply.headers["content-type"])
        self.end_headers()
        self.wfile.write(reply.read())


HTTPServer(("127.0.0.1", int(sys.argv[1])), Relay).serve_forever()
