"""A recording as plain text, in which one edit to the app is a small diff.

It has no ids, times or counts, and its order does not depend on how the run was scheduled. A system
prompt or a tool is spelt out once, and conversations refer to it.
"""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from pathlib import Path

from tare.counting import tokenizer
from tare.gateway import Piece, Prompt
from tare.gateway.apis.forms import BY_MODEL, FIXED_KINDS
from tare.gateway.recording import read_recording
from tare.prices import Prices
from tare.replay.pricing import RequestPricer
from tare.replay.scopes import RecordedScope, RecordedScopes
from tare.replay.steps import Run, Step, content
from tare.replay.unread import request_name
from tare.terminal import escaped

_INDENT = "    "
"""This stands before every line of recorded text, so that none can pass for a heading."""


@dataclass(eq=False)
class _Conversation:
    turns: list[tuple[Step, Sequence[Piece]]] = field(default_factory=list)
    """Each request, with the messages that no earlier one showed."""

    @property
    def last_step(self) -> Step:
        step, _ = self.turns[-1]
        return step

    @property
    def order(self) -> list[object]:
        """A key to sort by what was said, since conversations that run at once arrive
        in any order.
        """
        said = [[content(x) for x in news] for _, news in self.turns]
        rest = [(_fixed(step.asked.prompt), _reply(step)) for step, _ in self.turns]
        return [said, [[content(x) for x in (*fixed, *reply)] for fixed, reply in rest]]


class _SharedTexts:
    """Numbers each distinct system prompt and tool as it is first used."""

    def __init__(self) -> None:
        self._labels: dict[str, dict[str, str]] = defaultdict(dict)

    def label(self, piece: Piece) -> str:
        name = "system prompt" if piece.kind == "system" else f"tool {escaped(piece.name)}"
        text = _pretty(piece.text) if piece.kind == "tool" else piece.text
        labels = self._labels[name]
        return labels.setdefault(text, f"{name} ({len(labels) + 1})" if labels else name)

    def lines(self) -> Iterator[str]:
        for _, labels in sorted(self._labels.items()):
            for text, label in labels.items():
                yield from (f"== {label}", *_indented(text), "")


def recording_as_text(path: Path) -> str:
    """The text that `tare show` prints. An accepted run's requests replace the recorded ones."""
    recording = read_recording(path)
    scopes = RecordedScopes(recording, RequestPricer(tokenizer(), Prices.load(None)))
    opened = {name: scopes[name] for name in scopes.rows}  # in the order in which they ran
    shared = _SharedTexts()
    lines = [line for name in sorted(opened) for line in _scope(opened[name], shared)]
    ending = ["The recording was cut short."] if recording.is_cut else []
    if recording.status and not recording.stopped:
        ending = [f"The command exited with {recording.status}."]
    return "\n".join([*shared.lines(), *lines, *ending]).rstrip("\n") + "\n"


def settings_of(prompt: Prompt) -> list[tuple[str, str]]:
    """All that a request says beside its text, by name."""
    named_settings = {
        "model": prompt.model,
        "output limit": str(prompt.max_output or ""),
        "tier": prompt.tier,
        "region": prompt.region,
    }
    others = sorted((x.name, x.value) for x in prompt.unweighed)
    return [*((name, value) for name, value in named_settings.items() if value), *others]


def _scope(scope: RecordedScope, shared: _SharedTexts) -> Iterator[str]:
    if not scope.is_recorded:
        return
    if scope.name:
        yield from (f"== {escaped(scope.name)}{' (failed)' if scope.failed else ''}", "")
    recorded = Run([Step(x.asked, x) for x in scope.playable.originals], {})
    steps = sorted(scope.old_run(0, recorded).steps, key=lambda x: x.original.position)
    for conversation in sorted(_conversations(steps), key=lambda x: x.order):
        yield from ("-- conversation", *_conversation(conversation, shared), "")
    embedded = (
        (x.request.model, text) for x in scope.playable.embeddings for text in x.request.texts
    )
    for model, text in sorted(embedded):
        yield from (f"-- embedded by {escaped(model)}", *_indented(text), "")
    unread = (x for x in scope.playable.unread if x.may_be_paid)
    for name, body in sorted((request_name(x.method, x.path), x.body) for x in unread):
        text = (
            _pretty(body.decode(errors="replace")) if body[:1] == b"{" else f"{len(body):,} bytes"
        )
        yield from (f"-- {escaped(name)}", *_indented(text), "")


def _conversations(steps: Sequence[Step]) -> list[_Conversation]:
    """Group steps. A request continues the conversation whose last request and reply it holds."""
    found: list[_Conversation] = []
    waiting: dict[Hashable, list[_Conversation]] = defaultdict(list)
    for step in steps:
        prompt = step.asked.prompt
        messages = [x for x in prompt.pieces[len(_fixed(prompt)) :] if x.kind != "thinking"]
        older = messages[: max(0, len(messages) - len(prompt.news))]
        asked = [*dropwhile(lambda x: x.kind in BY_MODEL, reversed(older))][::-1]
        if older and (candidates := waiting[_key(asked)]):
            words = _words(older[len(asked) :])
            conversation = min(candidates, key=lambda x: _words(_reply(x.last_step)) != words)
            candidates.remove(conversation)
            conversation.turns.append((step, prompt.news))
        else:
            found.append(conversation := _Conversation([(step, messages)]))
        waiting[_key(messages)].append(conversation)
    return found


def _conversation(conversation: _Conversation, shared: _SharedTexts) -> Iterator[str]:
    """A conversation's lines. A later request shows only the settings that changed."""
    before: list[str] = []
    for step, news in conversation.turns:
        prompt = step.asked.prompt
        head = [escaped(f"{name}: {value}") for name, value in settings_of(prompt)]
        head += [f"uses {shared.label(x)}{_mark(x)}" for x in _fixed(prompt)]
        yield from (f"no longer {line}" for line in before if line not in head)
        yield from (line for line in head if line not in before)
        before = head
        for piece in (*news, *_reply(step)):
            yield from _message(piece)
        if not step.original.reply:
            yield f"no reply: status {step.original.raw.status}"


def _message(piece: Piece) -> Iterator[str]:
    text = _pretty(piece.text) if piece.kind == "call" else piece.text
    kind = "error" if piece.is_error else piece.kind
    yield f"{kind} {escaped(piece.name)}".strip() + f"{_mark(piece)}:"
    yield from _indented(text)


def _mark(piece: Piece) -> str:
    return f", cached for {piece.cache_seconds // 60} minutes" if piece.cache_seconds else ""


def _fixed(prompt: Prompt) -> list[Piece]:
    return [*takewhile(lambda x: x.kind in FIXED_KINDS, prompt.pieces)]


def _reply(step: Step) -> Sequence[Piece]:
    return step.original.reply.pieces if step.original.reply else ()


def _key(pieces: Sequence[Piece]) -> int:
    return hash(tuple((x.kind, x.text) for x in pieces))


def _words(reply: Sequence[Piece]) -> str:
    return "".join(x.name + x.text.strip() for x in reply if x.kind != "thinking")


def _pretty(text: str) -> str:
    """Give JSON a line for each field, in a fixed order. Other text stays as it is."""
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(text), indent=2, sort_keys=True, ensure_ascii=False)
    return text


def _indented(text: str) -> Iterator[str]:
    return (_INDENT + escaped(line) if line else "" for line in text.split("\n"))
