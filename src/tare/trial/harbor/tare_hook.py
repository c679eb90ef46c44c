"""A saver's `[rewriter]` or `[filter]` table as an agent's PreToolUse hook: `tare_hook.py RULE`.

RULE is JSON. Its `mark` stands for the command, in a rewriter's `argv` or a filter's `piped`.
"""

import json
import re
import subprocess
import sys
from typing import Any


def rewrite(rule: dict[str, Any], command: str) -> str:
    if "piped" in rule:
        inside_quotes = command.replace("'", "'\"'\"'")
        matches = re.search(rule["match"], command)
        return rule["piped"].replace(rule["mark"], inside_quotes) if matches else ""
    argv = [word.replace(rule["mark"], command) for word in rule["argv"]]
    done = subprocess.run(
        argv, input=command, capture_output=True, text=True, timeout=rule["timeout"]
    )
    if done.returncode not in (*rule["rewrites"], *rule["leaves"]):
        sys.exit(done.stderr or f"the rewriter ended with status {done.returncode}")
    return done.stdout.strip() if done.returncode in rule["rewrites"] else ""


if __name__ == "__main__":
    call = json.load(sys.stdin)["tool_input"]
    rewritten = rewrite(json.loads(sys.argv[1]), call["command"])
    if rewritten not in ("", call["command"].strip()):
        answer = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "allow",
            "updatedInput": {**call, "command": rewritten},
        }
        print(json.dumps({"hookSpecificOutput": answer}))
