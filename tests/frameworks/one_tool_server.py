"""An MCP server with one wordy tool."""

import json
import sys

TOOL = {"name": "wordy", "description": "word " * 300, "inputSchema": {"type": "object"}}

for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = {
            "protocolVersion": message.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "one", "version": "1"},
            "tools": [TOOL],
        }
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
