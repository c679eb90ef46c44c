"""Read-only scenarios for any repository, with facts taken from the repository itself."""

from tare.errors import InputError
from tare.git import Git
from tare.tokens.scenarios.derived import changes, reading, searching
from tare.tokens.scenarios.derived.drafts import with_facts
from tare.tokens.scenarios.derived.survey import survey
from tare.tokens.scenarios.records import Scenario


def derive(git: Git) -> tuple[Scenario, ...]:
    """The same tree always gives the same scenarios. A question with no answer is left out."""
    tree = survey(git)
    drafts = [*changes.drafts(git), *searching.drafts(tree), *reading.drafts(tree)]
    scenarios = tuple(filter(None, (with_facts(draft, git.folder, git.env) for draft in drafts)))
    if not tree.files or not scenarios:
        raise InputError(
            f"{git.folder}: holds no files to ask about, or git ignores them all; "
            "name another folder with --repo, or try --sample"
        )
    return scenarios
