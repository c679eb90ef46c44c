"""The signs that the recorded replies no longer hold for the app as it is now."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from tare.conversation.cache import MOST_MARKS
from tare.gateway import Api, Piece, Prompt
from tare.gateway.apis.content import CONTROL_SECONDS
from tare.gateway.server import MAX_BODY_BYTES
from tare.provider import FAULTS_OF_A_REQUEST
from tare.replay import field_differences
from tare.replay.estimate import read_by_model
from tare.replay.field_differences import Difference, IgnoredFields
from tare.replay.matching import MAX_USES, Miss
from tare.replay.quoting import opening
from tare.replay.result import Divergence
from tare.replay.steps import AskedRequest, OriginalExchange, RequestForm, Step, content

_MISSES: dict[Miss, str] = {
    "unknown": "No recorded reply fits a request",
    "taken": "A request fits only a reply that another has taken, so one of the two is new",
    "exhausted": f"A request was made more than {MAX_USES} times",
}
_API_NAMES: dict[Api, str] = {
    "anthropic": "Messages",
    "openai": "Chat Completions",
    "responses": "Responses",
    "gemini": "Gemini",
}
_REFUSALS = ("no-match", "too-large", "unread-request")
"""After one of these an app usually fails, so its `_CONSEQUENCES` say nothing new."""
_CONSEQUENCES = ("unused-reply", "exit-status")
_DEPEND_ON_THE_REQUEST = (*FAULTS_OF_A_REQUEST, 404)
"""Other errors, such as a rate limit, do not depend on what was asked."""
# Only Anthropic's API has a flag for it. Elsewhere, this is how frameworks word a tool's failure.
_ERROR = re.compile(
    r"\W*(error\b(?!\W*(null|none|false)\b)|an error occurred|traceback \(most|\w+(error|exception)"
    r"[:(])",
    re.IGNORECASE,
)


def of_unmatched(asked: AskedRequest, recorded: Collection[RequestForm], miss: Miss) -> Divergence:
    """Say why a request got no reply. `recorded` holds the forms of the recording's requests."""
    apis = sorted({_API_NAMES[form.api] for form in recorded})
    if asked.form in recorded or not recorded:
        text = _MISSES[miss]
    elif (api := _API_NAMES[asked.api]) not in apis:
        text = f"No recorded request has this one's API, {api}; they use {' and '.join(apis)}"
    elif (asked.api, asked.stream) not in {(form.api, form.stream) for form in recorded}:
        text = f"A request {'now asks' if asked.stream else 'no longer asks'} for a stream"
    else:
        text = "A request asks for other fields in its structured output than any recorded one"
    return Divergence("no-match", text, _newest(asked.prompt))


def of_oversized(request: str) -> Divergence:
    text = f"A request was larger than the {MAX_BODY_BYTES // 2**20} MiB that tare takes"
    return Divergence("too-large", text, opening(request))


def of_unused(originals: Sequence[OriginalExchange], steps: Sequence[Step]) -> Iterator[Divergence]:
    used = {step.original.position for step in steps}
    text = "A recorded reply went unused: the app stopped early, took another path, or cached it"
    for original in originals:
        if original.reply and original.position not in used:
            yield Divergence("unused-reply", text, _newest(original.asked.prompt))


def of_silence(program: str, recorded: int | None, status: int) -> Divergence:
    """Explain a command that sent no request. Had it bypassed tare, its dummy keys
    would fail it.
    """
    if status in (0, recorded):
        text = (
            f"{program} ran to its end, and made no request. Most likely it answers from a cache "
            "of its own, which the recording filled: clear that. Otherwise, see whether a base URL "
            "and a key are now fixed in its code"
        )
    else:
        text = f"{program} failed with status {status}, and made no request to a model"
    return Divergence("no-request", text)


def of_ending(recorded: int | None, status: int, asked_more: bool) -> Iterator[Divergence]:
    """Compare the exit status with the recorded one, which a recording that was cut short lacks."""
    if recorded is None and asked_more:
        yield Divergence("no-match", "The app went on past the place where the recording was cut")
    elif recorded not in (None, status):
        text = f"The command exited with {status}; when recorded, with {recorded}"
        yield Divergence("exit-status", text)


def of_step(step: Step, baseline: AskedRequest, ignored: IgnoredFields) -> Iterator[Divergence]:
    """Check that a request's reply still holds. `baseline` got that reply on the old side."""
    new, original = step.asked.prompt, step.original
    if original.reply:
        yield from _of_reply(original, new)
    elif original.raw.status in _DEPEND_ON_THE_REQUEST and _said(new) != _said(
        original.asked.prompt
    ):
        text = "A request that the provider refused has changed, so it might now be answered"
        yield Divergence("refused", text, _newest(new))
    if len(errors := _errors(new)) > len(known := _errors(original.asked.prompt)):
        first = next((x for x in errors if x not in known), errors[0])
        yield Divergence("tool-error", "A tool's result is newly an error", opening(first.text))
    if (fault := _fault_in_marks(new)) and not _fault_in_marks(original.asked.prompt):
        yield Divergence("refused", f"The provider would refuse a request: {fault}")
    yield from map(of_difference, field_differences.differences(baseline.prompt, new, ignored))
    yield from map(of_difference, field_differences.beta_differences(baseline, step.asked, ignored))


def grouped_by_text(found: Iterable[Divergence]) -> tuple[Divergence, ...]:
    """Merge equal divergences, and count them. Mere consequences come last, or are left out."""
    first: dict[str, Divergence] = {}
    times: Counter[str] = Counter()
    for divergence in found:
        first.setdefault(divergence.text, divergence)
        times[divergence.text] += 1
    ordered = sorted(first.values(), key=lambda x: x.id in _CONSEQUENCES)
    if any(x.id in _REFUSALS for x in ordered):
        ordered = [x for x in ordered if x.id not in _CONSEQUENCES]
    return tuple(replace(x, times=times[x.text]) for x in ordered)


def of_difference(difference: Difference) -> Divergence:
    field = opening(field_differences.without_indexes(difference.field))
    before, after = (opening(x) or "unset" for x in (difference.before, difference.after))
    text = f"The field {field} changed, and tare cannot tell what that costs"
    return Divergence("setting", text, f"{before} → {after}", field=field)


def _of_reply(original: OriginalExchange, new: Prompt) -> Iterator[Divergence]:
    old, reply = original.asked.prompt, original.reply
    assert reply
    if called := {call.name for call in reply.calls}:
        for name in sorted(called & {*old.tools} - {*new.tools}):
            yield Divergence("missing-tool", f"A reply calls {name}, which is no longer offered")
    if any(piece.deferred for piece in old.pieces):
        loaded = {x.name for x in read_by_model(old, original) if x.deferred}
        for name in sorted(loaded - {*new.tools, *called}):
            yield Divergence("missing-tool", f"A search found {name}, which is no longer offered")
    if new.max_output == old.max_output:
        return
    reached_old_limit = old.max_output and original.output >= old.max_output
    if new.max_output is not None and original.output > new.max_output:
        text = f"A reply is longer than the new output limit of {new.max_output:,} tokens"
        yield Divergence("output-limit", text)
    elif reply.stop == "max_tokens" or reached_old_limit:
        text = "The output limit changed, and a reply had hit the old one, so it would be longer"
        yield Divergence("output-limit", text)


def _fault_in_marks(prompt: Prompt) -> str:
    """Why Anthropic would refuse these cache marks, if it would. OpenAI takes any number."""
    marks = [x.cache_seconds for x in prompt.pieces if x.cache_seconds in CONTROL_SECONDS.values()]
    if len(marks) > MOST_MARKS:
        return f"it has more than {MOST_MARKS} cache marks"
    if any(first < then for first, then in pairwise(marks)):
        return "a cache mark for an hour follows one for five minutes"
    return ""


def _said(prompt: Prompt) -> tuple[object, ...]:
    return prompt.model, prompt.max_output, *((content(x), x.cache_seconds) for x in prompt.pieces)


def _errors(prompt: Prompt) -> list[Piece]:
    results = (x for x in prompt.news if x.kind == "result")
    return [x for x in results if x.is_error or _ERROR.match(x.text[:200])]


def _newest(prompt: Prompt) -> str:
    texts = [x.text for x in prompt.news if x.kind in ("user", "result")]
    return opening(texts[-1]) if texts else ""
