"""One saver among those that are judged, and what it adds to a conversation uncalled."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple

from tare.conversation import Conversation, Kind, Source
from tare.errors import SetupError
from tare.evidence.reach import SEARCH, family_of
from tare.histories.agents import AGENTS
from tare.judging.costs import ConversationCosts
from tare.savers import Driver, Saver, SaverStanding, standing
from tare.terminal import Progress

_SEARCHES = (SEARCH, "grep", "rg", "git grep", "find")

SchemaLoading = Literal["deferred", "loaded", "either"]
"""How a conversation's host treats MCP schemas."""


class PromptTokens(NamedTuple):
    """What a saver adds to each request of a conversation."""

    today: int
    """On the host's current release."""
    as_recorded: int
    """If MCP schemas are loaded as that transcript shows them to be."""


@dataclass(eq=False)
class StackMember:
    """A saver that is being judged, with its standing cost and any fault that it had."""

    saver: Saver
    measured: SaverStanding | None = None
    fault: str | None = None
    """Why it could not be started, or how it broke."""
    driver: Driver | None = None
    """The running saver. It is set only while results go through it."""

    @classmethod
    def of(cls, saver: Saver, progress: Progress) -> "StackMember":
        member = cls(saver)
        with member.noting_fault():
            member.measured = standing(saver, progress)
        return member

    @contextmanager
    def noting_fault(self) -> Iterator[None]:
        """Notes a fault on this saver, so that the audit goes on with the others."""
        try:
            yield
        except SetupError as error:
            self.fault = self.fault or str(error)

    def standing_in(self, conversation: Conversation) -> SaverStanding:
        """Gives its standing cost on the conversation's host, or zero if that is unmeasured."""
        return self.measured.on(conversation.host) if self.measured else SaverStanding("", 0, 0)

    def prompt_tokens(self, conversation: Conversation) -> PromptTokens:
        measured, loading = self.standing_in(conversation), loading_of(conversation)
        return PromptTokens(
            today=measured.loaded_tokens if loading == "loaded" else measured.deferred_tokens,
            as_recorded=measured.deferred_tokens
            if loading == "deferred"
            else measured.loaded_tokens,
        )

    def lookup_tokens(self, conversation: Conversation, strategy: str) -> int:
        """Gives the tokens that the first call of its tools loads into the context."""
        if loading_of(conversation) == "loaded":
            return 0
        return self.standing_in(conversation).lookup_tokens.get(strategy, 0)

    def hook_words_cost(self, costs: ConversationCosts) -> float:
        """Prices the words that its hooks would have added to a conversation's calls."""
        total = 0.0
        for hook in self.standing_in(costs.conversation).hook_words:
            if any(_call_kind(source) == hook.on for source in costs.by_source):
                calls = (x for x in costs.results if _call_kind(x.text_cost.source) == hook.on)
                hooked = enumerate(islice(calls, hook.most))
                total += sum(hook.at(earlier) * result.token for earlier, result in hooked)
        return total


def loading_of(conversation: Conversation) -> SchemaLoading:
    if conversation.defers_schemas:
        return "deferred"
    # A transcript that shows no deferring may be from a release before the one now in use.
    agent = AGENTS.get(conversation.host)
    return "either" if agent and agent.defers_schemas else "loaded"


@cache
def _call_kind(source: Source) -> str:
    """Names the kind of call behind a result, as a saver's hooks tell calls apart."""
    kinds = {Kind.SHELL: "shell", Kind.CODE: "read", Kind.MCP: "mcp"}
    return "search" if family_of(source) in _SEARCHES else kinds.get(source.kind, "")
