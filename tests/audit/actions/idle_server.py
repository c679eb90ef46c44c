"""An MCP server of twenty ordinary tools."""

import json
import sys

NOUNS = "ticket order invoice customer shipment"
VERBS = "find create update archive"
INSTRUCTIONS = (
    "These tools work on the shop's records. Look a record up before you change it, and tell the "
    "user what you changed. An archived record can be found again, but no longer edited."
)
TOOLS = [
    {
        "name": f"{verb}_{noun}",
        "description": f"Use this to {verb} a {noun} in the shop. It answers with the {noun} as it "
        "now stands, or with the reason why that could not be done.",
        "inputSchema": {
            "type": "object",
            "properties": {"id": {"type": "string", "description": f"The number of the {noun}."}},
        },
    }
    for noun in NOUNS.split()
    for verb in VERBS.split()
]

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = {
            "initialize": {
                "protocolVersion": request.get("params", {}).get("protocolVersion"),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "shop", "version": "1"},
                "instructions": INSTRUCTIONS,
            },
            "tools/list": {"tools": TOOLS},
            "tools/call": {"content": [{"type": "text", "text": "Done."}]},
        }.get(request["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
