"""Recorded results through a real filter, rewriter or sandbox, one at a time."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from tare import counting
from tare.conversation import BYTES_A_TOKEN, Kind, Part
from tare.conversation.attribution import FRAME_BYTES
from tare.evidence import family_of, reaches
from tare.histories.readers.base import size_of
from tare.judging.needs import ResultPlace, ShortenedResult, as_on_disk
from tare.judging.outcomes import ReplayStatus, ResultOutcome, SampleDraw
from tare.judging.shell_results import exit_code_of, was_cut_by_host
from tare.judging.texts import StretchText
from tare.savers import Driver, RecordedResult, Replayed, SaverFault

OWN_TEXT = "tare wrote this, to see whether the saver works at all.\n"
"""A harmless text to try a saver on, so that its error can be shown without a transcript's."""
_LAST_WORDS = 30
"""A call with no query gets this many of the model's last words, about a sentence or two."""
_QUERY_KEYS = ("description", "pattern", "query")
_REMINDER = re.compile(r"\s*<system-reminder>.*", re.DOTALL)
_count = counting.tokenizer().count


class UncountedResult(NamedTuple):
    """A replayed result whose tokens are yet to be counted.

    The tokenizer needs much memory, so it is loaded only after the savers have ended.
    """

    outcome: ResultOutcome
    scale: float
    change: tuple[Part, Replayed] | None = None

    def draw(self) -> SampleDraw:
        outcome, result = self.outcome, self.outcome.result
        gain = result.cost if outcome.status == "failed" else 0.0
        uncertain = 0.0
        if self.change:
            part, replayed = self.change
            seen = part.text or ""
            removed = _count((part.output or seen).strip()) - _count(replayed.shown.strip())
            whole = framed_tokens(seen)
            outcome.taken, outcome.unreplayed = removed / whole, _count(replayed.unreplayed) / whole
            written = _count(replayed.added_call) * (result.output_token + result.token)
            gain = outcome.taken * result.cost - written
            uncertain = max(0.0, gain) if replayed.uncertain else 0.0
        return SampleDraw(self.scale, gain, [outcome], uncertain=uncertain)


class ResultReplayer:
    """Passes a stretch's results through one saver, under one strategy. Raises `SaverFault`."""

    def __init__(self, driver: Driver, strategy: str, text: StretchText) -> None:
        self._driver, self._strategy, self._text = driver, strategy, text
        self._replayed: dict[ResultPlace, Replayed | ReplayStatus] = {}
        self._shortened_results: dict[ResultPlace, ShortenedResult | None] = {}

    def shortened(self, place: ResultPlace) -> ShortenedResult | None:
        """Gives what the saver left of a result, or None if it is still whole."""
        if place not in self._shortened_results:
            replayed, part = self.replay(place), self._text.part(place)
            self._shortened_results[place] = None
            if isinstance(replayed, Replayed) and _given(part).strip() not in replayed.answer:
                self._shortened_results[place] = ShortenedResult(replayed.answer)
        return self._shortened_results[place]

    def replay(self, place: ResultPlace) -> Replayed | ReplayStatus:
        if place not in self._replayed:
            self._replayed[place] = self._ask(place)
        return self._replayed[place]

    def _ask(self, place: ResultPlace) -> Replayed | ReplayStatus:
        part = self._text.part(place)
        family, has_image = family_of(part.source), part.size > size_of(part.text or "")
        if has_image or not (part.use and reaches(self._driver.role, part.source.kind, family)):
            return "left alone"
        if self._driver.role == "rewriter" and not part.use.command:
            return "unread"
        at, _ = place
        given = RecordedResult(
            text=_given(part),
            command=part.use.command,
            query=self._query(at, part.use.arguments),
            strategy=self._strategy,
            exit_code=exit_code_of(part),
            is_whole=self._outputs_of_call[part.use.id] <= 1 and not was_cut_by_host(part),
        )
        try:
            replayed = self._call(given)
        except SaverFault as fault:
            if fault.kind != "crashed":
                raise SaverFault(f"{fault.kind} on a recorded result", fault.kind) from None
            # Its message may quote the transcript. One about a text of our own can be kept.
            self._call(RecordedResult(text=OWN_TEXT, command=family, query="works"))
            return "failed"
        if replayed is None:
            return "not replayable"
        unchanged = replayed.shown.strip() == given.text.strip() and not replayed.unreplayed
        return "left alone" if unchanged else replayed

    @cached_property
    def _outputs_of_call(self) -> Counter[str]:
        """Counts each call's outputs. A command that was polled has several."""
        parts = (part for request in self._text.requests for part in request.added)
        return Counter(part.use.id for part in parts if part.use and part.output)

    def _call(self, given: RecordedResult) -> Replayed | None:
        try:
            return self._driver.replay(given)
        except SaverFault:
            raise
        except Exception as error:  # a saver's code costs only its own row
            raise SaverFault(f"{type(error).__name__}: {error}") from error

    def _query(self, at: int, arguments: Mapping[str, object]) -> str:
        """Guesses what the agent was looking for, which a sandbox needs for its search."""
        for key in _QUERY_KEYS:
            if isinstance(query := arguments.get(key), str) and query.strip():
                return query
        replies = (x for request in self._text.requests[:at][::-1] for x in request.reply[::-1])
        said = next((x.text for x in replies if x.text and x.source.kind is Kind.REPLY), "")
        name = PurePath(str(arguments.get("file_path", ""))).name
        return " ".join([*said.split()[-_LAST_WORDS:], name]).strip() or "output"


def framed_tokens(text: str) -> float:
    """Counts a text's tokens with the host's and the API's wrapping, which no saver takes off."""
    return _count(text) + FRAME_BYTES / BYTES_A_TOKEN


def _given(part: Part) -> str:
    """What the saver would have had before it, without the host's own additions."""
    return as_on_disk(_REMINDER.sub("", part.text or "")) if part.output is None else part.output
