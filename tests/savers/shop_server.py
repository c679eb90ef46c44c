"""An MCP server with 30 tools, in pages, some of which misbehave."""

import json
import os
import subprocess
import sys
import time

ARGUMENTS = {
    "type": "object",
    "properties": {"item": {"type": "string", "description": "The name of the item. " * 8}},
}
DESCRIPTIONS = {
    "price": "Look up the price of an item.",
    "variable": "Show a variable of the environment.",
    **dict.fromkeys(["hang", "die", "refuse", "fork", "structured"], "Misbehave."),
    **{f"spare_{number}": "Do nothing." for number in range(23)},
}
TOOLS = [
    {"name": name, "description": text, "inputSchema": ARGUMENTS}
    for name, text in DESCRIPTIONS.items()
]


def call(tool, item=""):
    if tool == "hang":
        time.sleep(600)
    if tool == "die":
        sys.exit("out of stock")
    if tool == "refuse":
        return {"content": [{"type": "text", "text": "no"}], "isError": True}
    if tool == "structured":
        return {"content": [{"type": "text", "text": "seven"}], "structuredContent": {"count": 7}}
    if tool == "fork":
        child = subprocess.Popen(["sleep", "600"], stdout=sys.stderr, start_new_session=True)
        text = f"{os.getpid()} {child.pid}"
    else:
        text = os.environ.get(item, "unset") if tool == "variable" else f"{item} costs 4217"
    return {"content": [{"type": "text", "text": text}]}


def answer(method, params):
    if method == "initialize":
        greeting = {"capabilities": {"tools": {}}, "instructions": "Prices are in cents."}
        greeting["serverInfo"] = {"name": "shop", "version": "2.1"}
        return {"result": {"protocolVersion": params["protocolVersion"], **greeting}}
    if method == "tools/list":
        first_page = {"tools": TOOLS[:20], "nextCursor": "rest"}
        return {"result": {"tools": TOOLS[20:]} if params.get("cursor") else first_page}
    if method == "tools/call" and params["name"] in DESCRIPTIONS:
        return {"result": call(params["name"], **params.get("arguments", {}))}
    return {"error": {"code": -32601, "message": "no such thing"}}


for line in sys.stdin:
    request = json.loads(line)
    if request.get("method") == "initialize" and "--banner" in sys.argv:
        os.write(1, b"Welcome \xe9\n")
    if "id" in request:
        reply = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
