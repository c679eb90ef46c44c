"""Small Harbor tasks, each solved by creating /app/done."""

TEST = "if [ -e /app/done ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt"


def make_task(folder, name="task", *, solve="touch /app/done", test=TEST, toml="", seconds=300):
    files = {
        "instruction.md": f"This is {name}. Create the file named done.\n",
        "task.toml": f"[agent]\ntimeout_sec = {seconds}\n{toml}",
        "environment/Dockerfile": "FROM debian\nWORKDIR /app\nCOPY app /app\n",
        "environment/app/shop.py": "def refund(order):\n    return order.total\n",
        "tests/test.sh": f"#!/bin/bash\n{test}\n",
        "solution/solve.sh": f"#!/bin/bash\n{solve}\n",
    }
    for path, text in files.items():
        (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / name / path).write_text(text)
    return folder / name


def make_tasks(folder, count, **options):
    for number in range(count):
        make_task(folder, f"task-{number}", **options)
    return folder
