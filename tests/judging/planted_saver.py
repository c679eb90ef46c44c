"""A saver of known worth: `MANNER` is a filter, and `MANNER PORT UPSTREAM` is a proxy."""

import functools
import os
import re
import sys
import time


def flood(text):
    while True:
        os.write(1, b"x" * 65536)


def crash(text):
    print(f"cannot parse {text[:200]}", file=sys.stderr, flush=True)
    os._exit(3)


TO_RESULTS = {
    "unpad": lambda text: re.sub(r"(?m)^PADDING .*\n?", "", text),
    "drop": lambda text: "",
    "dots": lambda text: "...",
    "names": lambda text: " ".join(dict.fromkeys(re.findall(r"\b\w+(?:[_\dA-Z]\w*)", text))),
    "dedent": lambda text: re.sub(r"(?m)^( *\d+→)?[ \t]+", r"\1", text),
    "ok": lambda text: "ok",
    "head": lambda text: "".join(text.splitlines(True)[:3]),
    "tail": lambda text: "".join(text.splitlines(True)[-3:]),
    "half": lambda text: "".join(text.splitlines(True)[::2]),
    "hang": lambda text: time.sleep(600),
    "crash": crash,
    "picky": lambda text: crash(text) if "step0x1_" in text else text,
    "flood": flood,
}


def change_request(body, manner, change):
    blocks = [block for message in body["messages"] for block in message["content"]]
    results = [block for block in blocks if block["type"] == "tool_result"]
    for block in results:
        block["content"] = change(block["content"])
    if manner == "clock":
        body["system"].insert(0, {"type": "text", "text": str(time.time())})
    elif manner == "forget":
        for block in blocks:
            if block["type"] == "tool_use":
                block["input"] = {}


def proxy(manner, port, upstream):
    import json
    import urllib.request
    from http.server import BaseHTTPRequestHandler, HTTPServer

    change = functools.cache(TO_RESULTS.get(manner, str))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            change_request(body, manner, change)
            answer = b"{}"
            if manner != "swallow":
                kind = {"content-type": "application/json"}
                request = urllib.request.Request(
                    upstream + self.path, json.dumps(body).encode(), kind
                )
                answer = urllib.request.urlopen(request).read()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        def log_message(self, *_):
            pass

    HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()


if len(sys.argv) > 2:
    proxy(*sys.argv[1:])
else:
    sys.stdout.write(TO_RESULTS.get(sys.argv[1], str)(sys.stdin.read()))
