"""Damage for the fuzz tests to do to a file: to its values, to its lines, and to its bytes."""

import json
import os
from copy import deepcopy

ROUNDS = int(os.environ.get("TARE_FUZZ_ROUNDS", 50))
"""For each reader. The default is quick; set the variable to search for longer."""

NUMBERS = [0, 1, -1, -(10**6), 10**12, 2**63, 10**30, 10**400, 0.5, 1e-320, 1e308]
NUMBERS += [float("inf"), float("nan")]
TEXTS = ["", " ", "x", "\0", "\ud800", "a\nb", "| # `", "x" * 5000, "-1", "1e999", "nan", "٣"]
TEXTS += ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00", "../.."]
TEXTS += ["9998-12-31T23:59:59-23:59", "1971-01-01", "fast", "compaction"]
NESTED = json.loads("[" * 200 + "]" * 200)
OTHERS = [None, True, False, [], [[]], [{}], [1], {}, {"a": {}}, NESTED]


def places(value):
    """Each member at any depth, as the container and the key that lead to it."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list) and value[key] != NESTED:
            yield from places(value[key])


def odd_value(old, random):
    """Mostly of the old value's type, since that gets past a reader's first checks."""
    if random.random() < 0.6:
        if isinstance(old, int | float):
            return random.choice(NUMBERS)
        if isinstance(old, str):
            return random.choice([*TEXTS, old[: len(old) // 2]])
    return deepcopy(random.choice(NUMBERS + TEXTS + OTHERS))


def damaged(value, random, times=None):
    """A copy in which a few members are dropped, repeated or replaced."""
    value = deepcopy(value)
    for _ in range(times or random.choice([1, 1, 2, 4])):
        everywhere = list(places(value))
        numbers = [(x, key) for x, key in everywhere if isinstance(x[key], int | float)]
        if not everywhere:
            break
        holder, key = random.choice(random.choice([everywhere, numbers or everywhere]))
        chance = random.random()
        if chance < 0.15:
            del holder[key]
        elif chance < 0.3 and isinstance(holder, list):
            holder.append(holder[key])
        else:
            holder[key] = odd_value(holder[key], random)
    return value


def damaged_bytes(data, random):
    """Cut off, or with one stretch lost, repeated or overwritten."""
    start = random.randrange(len(data) + 1)
    end = start + random.choice([1, 10, 1000])
    middle = random.choice([b"", b"\0", b"\xff", b'"', b"\n", b"[" * 5000, data[start:end] * 2])
    return data[:start] + random.choice([b"", middle + data[end:], middle + data[end:]])


def damaged_json(data, random):
    if random.random() < 0.1:
        return damaged_bytes(data, random)
    return json.dumps(damaged(json.loads(data), random)).encode()


def damaged_json_lines(data, random):
    if random.random() < 0.1:
        return damaged_bytes(data, random)
    rows = damaged([json.loads(line) for line in data.splitlines()], random)
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()
