"""Figures and lists in words, the same in every report."""

from collections.abc import Iterable, Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(amount: float | None) -> str:
    """An amount of money, with more decimals for amounts under a dollar."""
    if amount is None:
        return "unknown"
    if abs(amount) >= 1 or amount == 0:
        digits = 2
    elif abs(amount) >= 0.01:
        digits = 3
    else:
        digits = 4
    return f"{'-' if amount < 0 else ''}${abs(amount):,.{digits}f}"


def per_cent(value: float) -> str:
    return f"{round(value, 1) + 0.0:,.1f}%"  # adding 0.0 turns -0.0 into 0.0


def signed_per_cent(change: float) -> str:
    return f"+{per_cent(change)}" if round(change, 1) > 0 else per_cent(change)


def listed(items: Iterable[str], word: str = "and") -> str:
    names = list(items)
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def listed_up_to(names: Sequence[str], most: int) -> str:
    """A long list ends in a count, as in "a, b and 3 more"."""
    more = len(names) - most
    return listed([*names[:most], f"{more:,} more"] if more > 0 else names)


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def up_or_down(old_usd: float | None, new_usd: float | None) -> str:
    """Gives a new cost beside the old one, as in "$0.010, up from $0.0063"."""
    old, new = dollars(old_usd), dollars(new_usd)
    if old == new:
        return f"{new}, as before"
    return f"{new}, {'up' if (new_usd or 0) > (old_usd or 0) else 'down'} from {old}"
