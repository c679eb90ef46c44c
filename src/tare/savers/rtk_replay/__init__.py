"""What the real rtk would have made of a recorded result. No recorded command is ever run."""

import re
from collections import Counter
from pathlib import Path

from tare.conversation.families import QUIET, pipelines
from tare.savers.interface import RecordedResult, Replayed
from tare.savers.rtk_replay.commands import (
    DIFF,
    PROGRAMS,
    SEARCH,
    UNCHANGED,
    CommandFamily,
    arguments_for,
    family_of,
)
from tare.savers.rtk_replay.stand_in import StandIn
from tare.savers.site import Site

_SILENT = QUIET - {"echo", "printf", "pwd"}


class RtkReplay:
    def __init__(self, site: Site, rtk: Path) -> None:
        self._fallback_rates = StandIn(site, rtk, PROGRAMS)

    def replay(self, rewritten: str, result: RecordedResult) -> Replayed | None:
        """Replay a result. `rewritten` is its command as rtk's hook would have changed it."""
        printing = [stages for stages in pipelines(rewritten) if stages[0][0] not in _SILENT]
        taken = [_family_of_pipeline(stages) for stages in printing]
        families = [family for family, _ in taken]
        if not result.text.strip() or all(family is UNCHANGED for family in families):
            return Replayed(result.text, result.text)
        text = result.text.removesuffix("\n") + "\n"
        is_piped_on = any(piped for family, piped in taken if family is not UNCHANGED)
        partial = not result.is_whole or is_piped_on
        if len(families) > 1:
            return self._replay_sections(families, text, partial)
        [family] = families
        if family is None or not re.search(family.shape, text, re.MULTILINE):
            return None
        # A diff or a search that printed something has worked; any other command may have failed.
        status = 0 if family.find_own else result.exit_code
        shown = self._run(family, text, status or 0)
        return Replayed(shown, shown, uncertain=partial or status is None) if shown else None

    def _replay_sections(
        self, families: list[CommandFamily | None], text: str, partial: bool
    ) -> Replayed | None:
        """Replay the output of several commands. Only diffs and numbered searches can be told
        apart.
        """
        asked = Counter(x.find_own for x in families if x and x.find_own)
        spans = sorted((span, find is DIFF.find_own) for find in asked for span in find(text))
        shown, rest, at = [], [], 0
        for (start, end), is_diff in spans:
            if start >= at:
                rest.append(text[at:start])
                shown += [rest[-1], self._run(DIFF if is_diff else SEARCH, text[start:end], 0)]
                at = end
        left = "".join([*shown, text[at:]])
        has_unknown = any(x is None or (x.arguments and not x.find_own) for x in families)
        if has_unknown and not spans:
            return None
        return Replayed(
            left,
            left,
            uncertain=partial or len(spans) != asked.total(),
            unreplayed="".join([*rest, text[at:]]) if has_unknown else "",
        )

    def _run(self, family: CommandFamily, text: str, status: int) -> str:
        return self._fallback_rates.run(arguments_for(family, text), family.in_forms(text), status)


def _family_of_pipeline(stages: list[list[str]]) -> tuple[CommandFamily | None, bool]:
    """The family of the last stage that rtk takes, and whether its output is piped on."""
    for words in reversed(stages):
        if "rtk" in words[:-1]:
            return family_of(words[words.index("rtk") + 1 :]), words is not stages[-1]
    return UNCHANGED, False
