"""Where a whole history's tokens went, and what each saver could have done about it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec.structs import replace

from tare.audit import reach
from tare.audit.breakdown import Breakdown, Tally
from tare.audit.replay import ShellResult, replay
from tare.audit.result import REPLAYED_SAVER, Amount, Attribution, Outlook, SaverOutlook
from tare.audit.standing import Standing, standing
from tare.conversation import Conversation, Kind, Pricing
from tare.conversation.attribution import Ledger, attribute
from tare.errors import SetupError
from tare.savers import Saver, select
from tare.terminal import Progress
from tare.wording import counted


@dataclass
class _Account:
    """One saver, over the conversations that did not already use it."""

    saver: Saver
    measured: Standing | None = None
    reason: str | None = None
    ceiling: Tally = field(default_factory=Tally)
    standing: Tally = field(default_factory=Tally)
    standing_tokens: set[int] = field(default_factory=set)
    shell_results: list[ShellResult] = field(default_factory=list)

    def add(self, conversation: Conversation, ledger: Ledger) -> set[int]:
        """Returns the positions of the charges that the saver reaches."""
        role, schemas = self.saver.role, reach.has_schemas_in_prompt(conversation)
        reached = set()
        for index, charge in enumerate(ledger.charges):
            if reach.reaches(role, charge.source, schemas):
                reached.add(index)
                self.ceiling.add(charge)
                if self.saver.name == REPLAYED_SAVER and charge.source.kind is Kind.SHELL:
                    self.shell_results.append(
                        ShellResult(
                            conversation,
                            charge,
                            [id(x) for x in conversation.requests[charge.at].added].index(
                                id(charge.part)
                            ),
                        )
                    )
        if measured := self.measured:
            defers = conversation.defers_schemas
            tokens = measured.deferred_tokens if defers else measured.loaded_tokens
            self.standing_tokens.add(tokens)
            self.standing.add(Tally(1, 1, ledger.requests, ledger.prefix_cost), tokens)
        return reached


def weigh(
    conversations: Sequence[Conversation],
    pricing: Pricing,
    *,
    priced: bool,
    with_replay: bool,
    progress: Progress,
) -> tuple[Attribution, Outlook]:
    accounts = [_open(saver, progress) for saver in select()]
    in_use = reach.savers_in_use(conversations, [account.saver.name for account in accounts])
    breakdown, ceiling = Breakdown(), Tally()
    progress(f"attributing the tokens of {counted(len(conversations), 'conversation')}")
    for conversation, used in zip(conversations, in_use, strict=True):
        ledger = attribute(conversation, pricing)
        breakdown.add(ledger.charges)
        reached = [x.add(conversation, ledger) for x in accounts if x.saver.name not in used]
        for index in sorted(set[int]().union(*reached)):
            ceiling.add(ledger.charges[index])
    return breakdown.attribution(), Outlook(
        ceiling=ceiling.amount(),
        savers={x.saver.name: _close(x, priced, with_replay, progress) for x in accounts},
        already_used=dict(sorted(Counter(name for used in in_use for name in used).items())),
    )


def _open(saver: Saver, progress: Progress) -> _Account:
    try:
        return _Account(saver, standing(saver, progress))
    except SetupError as error:
        return _Account(saver, reason=str(error))


def _close(account: _Account, priced: bool, with_replay: bool, progress: Progress) -> SaverOutlook:
    outlook = SaverOutlook(
        role=account.saver.role,
        ceiling=account.ceiling.amount(),
        standing=account.standing.amount() if account.measured else None,
        standing_tokens=tuple(sorted(account.standing_tokens)),
        reason=account.reason,
        version=account.measured.version if account.measured else "",
    )
    if account.saver.name != REPLAYED_SAVER or not with_replay or account.reason:
        return outlook
    weight = attrgetter("cost" if priced else "tokens")
    try:
        replayed = replay(account.saver, account.shell_results, weight, progress)
    except SetupError as error:
        return replace(outlook, reason=str(error))
    whole, left = outlook.ceiling, replayed.left_alone.carried
    ceiling = Amount(
        tokens=max(0, whole.tokens - left.tokens),
        cost_usd=max(0, round(whole.cost_usd - left.cost_usd, 8)),
    )
    return replace(outlook, ceiling=ceiling, replay=replayed)
