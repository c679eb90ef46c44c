"""The general changes to a conversation's steps. None alters the steps that it is given."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from tare.conversation.simulator import ObservedCaching, Step, simulate


def resize(steps: Sequence[Step], growth: Mapping[int, float]) -> list[Step]:
    """Makes the text that entered at some steps longer, or shorter for a negative `growth`.

    The difference is carried for as long as that text was.
    """
    changed = []
    carried, previous = 0.0, 0
    for at, step in enumerate(steps):
        if carried and step.kept < previous:
            carried *= (step.kept - step.fixed) / max(1, previous - step.fixed)
        kept = max(step.fixed, step.kept + round(carried))
        carried += growth.get(at, 0)
        context, previous = max(kept, step.context + round(carried)), step.context
        unchanged = kept == step.kept and context == step.context
        changed.append(step if unchanged else replace(step, kept=kept, context=context))
    return changed


def resize_fixed(steps: Sequence[Step], growth: Sequence[int]) -> list[Step]:
    """Makes each step's fixed prompt longer, or shorter for a negative `growth`."""
    changed = []
    for step, tokens in zip(steps, growth, strict=True):
        more = max(tokens, -step.fixed)
        changed.append(
            replace(
                step, fixed=step.fixed + more, kept=step.kept + more, context=step.context + more
            )
        )
    return changed


def unanchored(steps: Sequence[Step]) -> list[Step]:
    """Forgets the real hits and misses, so that the simulated cache decides them."""
    return [replace(step, observed=None) for step in steps]


def limit_reads(steps: Sequence[Step], most: Mapping[int, int]) -> list[Step]:
    """Limits what some steps read from the cache, as happens when older text is edited."""
    changed = list(steps)
    for at, (step, usage) in enumerate(zip(steps, simulate(steps), strict=True)):
        read = max(0, most.get(at, usage.cache_read))
        if read < usage.cache_read:
            seen = ObservedCaching(
                fixed_share=min(1, read / (step.fixed or 1)),
                older_share=1,
                missed_tail=step.kept - max(read, step.fixed),
                unmarked=usage.input,
                hour_share=step.observed.hour_share if step.observed else None,
            )
            changed[at] = replace(step, observed=seen)
    return changed
