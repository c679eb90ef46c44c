"""A small MCP server with instructions, a long description, and tools that misbehave."""

import json
import os
import sys
import time

DESCRIPTIONS = {"say": "Says words.", "long": "a word " * 3000, "home": "", "hang": "", "die": ""}


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "small", "version": "1"},
            "instructions": "Use these tools well. " * 20,
        }
    if method == "tools/list":
        schema = {"type": "object", "properties": {"size": {"type": "integer"}}}
        schema = json.loads(sys.argv[1]) if sys.argv[1:] else schema
        return {
            "tools": [
                {"name": name, "description": text, "inputSchema": schema}
                for name, text in DESCRIPTIONS.items()
            ]
        }
    if params["name"] == "hang":
        time.sleep(600)
    if params["name"] == "die":
        sys.exit(1)
    words = "word\n" * (params["arguments"].get("size", 5) // 5)
    text = os.environ["HOME"] if params["name"] == "home" else words
    return {"content": [{"type": "text", "text": text}]}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        known = request["method"] in ("initialize", "tools/list", "tools/call")
        reply = {"error": {"code": -32601, "message": "no such method"}}
        if known:
            reply = {"result": answer(request["method"], request.get("params"))}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
