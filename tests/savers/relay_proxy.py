"""A proxy that shortens padding, or misbehaves as its third argument says."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

port, upstream, habit, records = sys.argv[1:]
child = subprocess.Popen(["sleep", "600"], start_new_session=habit == "works")
Path(records, "pids").write_text(f"{os.getpid()} {child.pid}")
Path(records, "environment").write_text(repr(dict(os.environ)))
if habit == "never-opens":
    time.sleep(600)
if habit == "cannot-start":
    sys.exit("no licence file")
while habit == "prints":
    print("word " * 10_000)


class Relay(BaseHTTPRequestHandler):
    def ask_model(self, body):
        connection = HTTPConnection(upstream.removeprefix("http://"))
        connection.request("POST", self.path, body, {"x-api-key": self.headers["x-api-key"]})
        response = connection.getresponse()
        return response.status, response.read()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).replace(b" padding", b"")
        if habit == "hangs":
            time.sleep(600)
        if habit == "chatters":
            with suppress(BrokenPipeError):
                os.write(1, b"word " * 15_000_000)
        if habit == "dies":
            print("out of memory", flush=True)
            os._exit(3)
        canned = {"refuses": (502, b"no route"), "answers-itself": (200, b"{}")}
        status, reply = canned.get(habit) or self.ask_model(body)
        while habit == "repeats" and status == 200:
            status, reply = self.ask_model(body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(reply)
        while habit == "streams":
            self.wfile.write(b" " * 100_000)

    def log_message(self, *_):
        pass


HTTPServer(("127.0.0.1", int(port)), Relay).serve_forever()
