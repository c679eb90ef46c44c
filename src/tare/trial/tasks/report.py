"""What `tare tasks` prints."""

import shlex
import textwrap
from collections import Counter

from tare.reporting import Answer, Block, Notes, Table
from tare.trial.tasks.making import LEAK, MadeTasks
from tare.wording import counted

_PROMPTS_SHOWN = 5
_CAUSES_SHOWN = 4
"""With the rest, these fill a terminal's 24 lines."""


def layout(made: MadeTasks) -> list[Block]:
    commits = counted(len(made.tasks) + len(made.left_out), "commit")
    thin = [task for task in made.tasks if task.thin_prompt]
    answer = f"Made no task from {commits}."
    if made.tasks:
        answer = f"Made {counted(len(made.tasks), 'task')} in {made.folder} from {commits}."
    if thin:
        answer += f" Rewrite {counted(len(thin), 'thin prompt')}, in instruction.md."
    prompts = [[task.name, _short(task.thin_prompt, 66)] for task in thin[:_PROMPTS_SHOWN]]
    if len(thin) > _PROMPTS_SHOWN:
        prompts.append([f"and {len(thin) - _PROMPTS_SHOWN} more", "see tasks.json"])
    causes = Counter(commit.cause for commit in made.left_out).most_common(_CAUSES_SHOWN)
    return [
        Answer(answer),
        Table(["Task", "Its prompt"], prompts, text_columns=2, where="screen"),
        Table(["Left out because", "Commits"], causes, where="screen"),
        Notes(_advice(made), where="screen"),
    ]


def _advice(made: MadeTasks) -> list[str]:
    advice = []
    if leak := next((commit for commit in made.left_out if commit.cause == LEAK), None):
        advice.append(f"{leak.detail} is a copy. Install the project as editable, or not at all.")
    elif not made.tasks and (told := next((x for x in made.left_out if x.detail), None)):
        advice.append(f"At {told.commit[:10]}: {_short(told.detail, 250)}")
    if made.tasks and not made.has_dependencies:
        advice.append("A trial's sandbox has only the programs in /usr. --setup can add others.")
    if made.tasks:
        trial = f"tare trial {shlex.quote(made.folder)} --with rtk --dry-run"
        advice.append(f"Read the prompts, then check the tasks for free: {trial}")
    return advice


def _short(text: str, width: int) -> str:
    return textwrap.shorten(text, width, placeholder="…")
