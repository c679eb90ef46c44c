"""The plan's savings, given to the actions that name the same problems."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tare.audit.actions.result import Action, Remedy
from tare.audit.plan.result import UNUSED, WhatIf
from tare.audit.plan.wording import title_of
from tare.histories.agents import AGENTS
from tare.whatifs.choices import CACHE, COMPACT_AT
from tare.wording import dollars


def with_savings(actions: Sequence[Action], what_ifs: Sequence[WhatIf]) -> tuple[Action, ...]:
    """Gives each action the saving and the setting of the what-if that would cure it."""
    own = [x for x in what_ifs if not x.asked]
    settings = {
        "cache-expired": [x for x in own if (x.key, x.value) == (CACHE, "1h")],
        "long-context": [x for x in own if x.key == COMPACT_AT],
    }
    unused = [x.saving_usd for x in own if x.key == UNUSED and x.saving_usd is not None]
    actions = [
        replace(x, saving_usd=round(sum(unused), 8)) if unused and x.id == "unused-context" else x
        for x in actions
    ]
    return tuple(_with_saving(x, settings.get(x.id, [])) if x.tokens else x for x in actions)


def _with_saving(action: Action, what_ifs: Sequence[WhatIf]) -> Action:
    if not what_ifs:
        return action
    savings = [x.saving_usd for x in what_ifs if x.saving_usd is not None]
    # Each agent's setting would be used only where it pays, so a loss counts only if none does.
    saving = sum(x for x in savings if x > 0) or sum(savings)
    reasons = [f"Not advised: {title_of(x)}. {x.note}" for x in what_ifs if not x.advised]
    return replace(
        action,
        evidence=" ".join([action.evidence, *reasons]),
        saving_usd=round(saving, 8) if savings else None,
        steps=(*_steps(what_ifs), *action.steps),
    )


def _steps(what_ifs: Sequence[WhatIf]) -> Iterator[Remedy]:
    for what_if in what_ifs:
        if what_if.advised:
            file, saved = AGENTS[what_if.host].settings_file, dollars(what_if.saving_usd)
            text = f"{title_of(what_if)}: it would have saved about {saved}. Add this to {file}:"
            language = file.rpartition(".")[2]
            paste = f"{{{what_if.setting}}}" if language == "json" else what_if.setting
            yield Remedy(what_if.host, what_if.setting, text, paste, language)
