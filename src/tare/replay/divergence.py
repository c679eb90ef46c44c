"""The signs that the recorded replies no longer hold for the app as it is now."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from tare.gateway import Piece, Prompt
from tare.replay.matching import MAX_USES
from tare.replay.quoting import opening
from tare.replay.result import Divergence
from tare.replay.steps import Original, Step

_NO_MATCH = "No recorded reply fits a request"
_NEW_FORM = "No recorded request has this one's API, streaming and output fields"
_REPEATED = f"A request was made more than {MAX_USES} times"
# Only Anthropic's API has a flag for it. Elsewhere, this is how frameworks word a tool's failure.
_ERROR = re.compile(
    r"\W*(error\b(?!\W*(null|none|false)\b)|an error occurred|traceback \(most|\w+(error|exception)"
    r"[:(])",
    re.IGNORECASE,
)


def of_run(
    originals: Sequence[Original], steps: Sequence[Step], unanswered: Iterable[str]
) -> Iterator[Divergence]:
    """`unanswered` names the requests that were for no model, and had no reply either."""
    yield from (Divergence("no-match", _NO_MATCH, name) for name in unanswered)
    used = {step.original.position for step in steps if step.original}
    answered = {step.asked.prompt.pieces for step in steps if step.original}
    forms = {original.asked.form for original in originals}
    for step in steps:
        if step.original is None:
            text = _REPEATED if step.asked.prompt.pieces in answered else _NO_MATCH
            text = text if step.asked.form in forms else _NEW_FORM
            yield Divergence("no-match", text, _newest(step.asked.prompt))
        elif step.original.reply:
            yield from _of_request(step.original, step.asked.prompt)
    for original in originals:
        if original.reply and original.position not in used:
            text = "A recorded reply went unused: the app stopped early, or took another path"
            yield Divergence("unused-reply", text, _newest(original.asked.prompt))


def of_models(
    changes: Iterable[tuple[str, str]], unpriced: Collection[str]
) -> Iterator[Divergence]:
    for old, new in changes:
        if unknown := [model for model in (old, new) if model in unpriced]:
            text = f"The model changed from {old} to {new}, and {unknown[0]} has no price"
            yield Divergence("unpriced-model", f"{text}; give one with --prices")


def of_ending(recorded: int | None, status: int, asked_more: bool) -> Iterator[Divergence]:
    """A recording that was cut short has no status, and cannot show what more requests mean."""
    if recorded is None and asked_more:
        yield Divergence("no-match", "The app went on past the place where the recording was cut")
    elif recorded not in (None, status):
        text = f"The command exited with {status}; when recorded, with {recorded}"
        yield Divergence("exit-status", text)


def gathered(found: Iterable[Divergence]) -> tuple[Divergence, ...]:
    """Each once, with the first quote. What follows from the others comes last."""
    first: dict[str, Divergence] = {}
    times: Counter[str] = Counter()
    for divergence in found:
        first.setdefault(divergence.text, divergence)
        times[divergence.text] += 1
    ordered = sorted(first.values(), key=lambda x: x.id in ("unused-reply", "exit-status"))
    return tuple(replace(x, times=times[x.text]) for x in ordered)


def _of_request(original: Original, new: Prompt) -> Iterator[Divergence]:
    old, reply = original.asked.prompt, original.reply
    assert reply
    dropped = {x.name for x in old.of("tool")} - {x.name for x in new.of("tool")}
    for name in sorted(dropped & {call.name for call in reply.calls}):
        yield Divergence("missing-tool", f"A reply calls {name}, which is no longer offered")
    if new.max_output not in (None, old.max_output) and original.output > new.max_output:
        text = f"A reply is longer than the new output limit of {new.max_output:,} tokens"
        yield Divergence("output-limit", text)
    for name in sorted({*old.settings, *new.settings}):
        before, after = (x.settings.get(name, "unset") for x in (old, new))
        if before != after:
            text = f"The setting {name} changed, so the model would answer differently"
            yield Divergence("setting", text, f"{opening(str(before))} → {opening(str(after))}")
    if len(errors := _errors(new)) > len(known := _errors(old)):
        first = next((x for x in errors if x not in known), errors[0])
        yield Divergence("tool-error", "A tool's result is newly an error", opening(first.text))


def _errors(prompt: Prompt) -> list[Piece]:
    results = (x for x in prompt.news if x.kind == "result")
    return [x for x in results if x.is_error or _ERROR.match(x.text[:200])]


def _newest(prompt: Prompt) -> str:
    texts = [x.text for x in prompt.news if x.kind in ("user", "result")]
    return opening(texts[-1]) if texts else ""
