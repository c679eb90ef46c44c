"""Replies of Claude Code, by their minute and what they read from the cache and wrote to it."""

from datetime import UTC, datetime, timedelta

from tests.audit import rows

SONNET = "claude-sonnet-4-6"
NOON = datetime(2026, 6, 5, 12, tzinfo=UTC)


def turn(minute, read, written, *, hour=False, model=SONNET, **fields):
    split = {f"ephemeral_{'1h' if hour else '5m'}_input_tokens": written}
    fields.setdefault("timestamp", (NOON + timedelta(minutes=minute)).isoformat())
    counts = {"write": written, "read": read, "usage": {"cache_creation": split}}
    return rows.reply(f"m{minute}", 0, 100, model=model, **counts, **fields)


def action(result, name):
    return next((x for x in result.actions if x.id == name), None)
