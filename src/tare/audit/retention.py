"""The warning that a host is about to delete the history that a later comparison needs."""

from collections.abc import Iterator
from datetime import date

from tare.audit.actions.remedies import CLAUDE_CODE, SETTINGS_FILE
from tare.audit.result import AuditResult

_KEPT_DAYS = 30
"""Claude Code's default for `cleanupPeriodDays`."""
_NOTICE_DAYS = 7
"""The warning is given within this many days of that age.

Transcripts that are older still show that the limit was raised, or that they are copies.
"""


def deletion_warning(result: AuditResult) -> Iterator[str]:
    if not (oldest := result.history.oldest_days.get(CLAUDE_CODE)):
        return
    age = (date.fromisoformat(result.created[:10]) - date.fromisoformat(oldest)).days
    if abs(age - _KEPT_DAYS) <= _NOTICE_DAYS:
        yield (
            f"Claude Code deletes transcripts after {_KEPT_DAYS} days, and your oldest is {age} "
            f'days old. To compare later, keep this result, or add "cleanupPeriodDays": 365 to '
            f"{SETTINGS_FILE}."
        )
