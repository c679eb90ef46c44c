"""A program that outlives tare by a moment, to clean up after `kill -9`.

It reads what to watch from stdin. The pipe closes when tare ends, however that happens.
"""

import json
import os
import shutil
import signal
import sys
from contextlib import suppress


def kill_tree(leader: int) -> None:
    """Kill a process group, and the descendants that have left it."""
    import psutil

    descendants: list[psutil.Process] = []
    with suppress(psutil.Error):
        descendants = psutil.Process(leader).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()


def kill_strays(folder: str) -> None:
    """Kill the processes whose variables name a path in `folder`.

    This finds those that have left both their group and their parent, as with `setsid`.
    """
    kill_marked(os.path.realpath(folder) + os.sep)


def kill_marked(mark: str, grace_seconds: float = 0) -> None:
    """Kill each newer process with a variable that begins with `mark`, and its descendants."""
    import psutil

    me = psutil.Process()
    strays: list[psutil.Process] = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_younger = process != me and process.create_time() >= me.create_time()
            if is_younger and any(x.startswith(mark) for x in process.environ().values()):
                strays += *process.children(recursive=True), process
    if grace_seconds:
        _, strays = psutil.wait_procs(strays, grace_seconds)
    for stray in strays:
        with suppress(psutil.Error):
            stray.kill()


def main() -> None:
    watched: set[int | str] = set()
    for line in sys.stdin:
        add, target = json.loads(line)
        if add:
            watched.add(target)
        else:
            watched.discard(target)
    leaders = {target for target in watched if isinstance(target, int)}
    texts = {target for target in watched if isinstance(target, str)}
    folders = set(filter(os.path.isabs, texts))
    # A server ends when its pipe closes. A detached child that has dropped its mark can be found
    # only until then.
    for leader in leaders:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGSTOP)
    for leader in leaders:
        kill_tree(leader)
    for mark in texts - folders:
        kill_marked(mark)
    for folder in folders:
        kill_strays(folder)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
