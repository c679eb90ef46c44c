"""Writes a made-up Claude Code transcript, for trying `tare audit` with no history of your own.

Usage: python3 make_session.py FILE

The agent reads one file after another. The numbers are round, so that the manual's arithmetic
can be followed by hand. They say nothing about real work.
"""

import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

REQUESTS = 120
FIRST_CONTEXT_TOKENS = 20_000
GROWTH_TOKENS = 2_000
REPLY_TOKENS = 300
REQUEST_AFTER_THE_PAUSE = 21
PAUSE = timedelta(minutes=20)
STEP = timedelta(seconds=10)
FILE_TEXT = "total = total + price * quantity\n" * 200  # About 1,700 tokens: growth less the reply.


def usage(number):
    """What the provider would count for this request, with its five-minute cache."""
    context = FIRST_CONTEXT_TOKENS + GROWTH_TOKENS * (number - 1)
    written = context if number in (1, REQUEST_AFTER_THE_PAUSE) else GROWTH_TOKENS
    return {
        "input_tokens": 0,
        "cache_read_input_tokens": context - written,
        "cache_creation_input_tokens": written,
        "cache_creation": {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0},
        "output_tokens": REPLY_TOKENS,
    }


def messages():
    """Each message of the session, with the time since the one before."""
    yield STEP, {"role": "user", "content": "Review every module of the shop."}
    for number in range(1, REQUESTS + 1):
        call = {
            "type": "tool_use",
            "id": f"call_{number}",
            "name": "Read",
            "input": {"file_path": f"/shop/module_{number}.py"},
        }
        reply = {
            "role": "assistant",
            "id": f"msg_{number}",
            "model": "claude-sonnet-4-6",
            "content": [call],
            "stop_reason": "tool_use",
            "usage": usage(number),
        }
        yield STEP, reply
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": FILE_TEXT}
        wait = PAUSE if number + 1 == REQUEST_AFTER_THE_PAUSE else STEP
        yield wait, {"role": "user", "content": [result]}


def rows():
    now, parent = datetime(2026, 6, 1, 9, tzinfo=UTC), None
    for number, (wait, message) in enumerate(messages()):
        now += wait
        row_id = f"row_{number}"
        yield {
            "type": message["role"],
            "uuid": row_id,
            "parentUuid": parent,
            "timestamp": now.isoformat(),
            "sessionId": "example",
            "cwd": "/shop",
            "message": message,
        }
        parent = row_id


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).write_text("".join(json.dumps(x) + "\n" for x in rows()), encoding="utf-8")
