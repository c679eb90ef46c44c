import os
import subprocess
import sys
import time
from pathlib import Path

from tare import processes
from tare.isolation import isolate
from tests.waiting import has_ended, wait_until

ENV = {"PATH": os.defpath}


def shell(script, timeout=60, **options):
    return processes.run(["sh", "-c", script], env=ENV, timeout=timeout, **options)


def test_output_input_and_status_pass_through():
    found = shell(r"cat; printf '\351' >&2; exit 3", stdin=b"in")
    assert (found.exit_code, found.stdout, found.stderr) == (3, "in", "\ufffd")


def test_a_missing_program_is_a_status_and_no_exception():
    assert processes.run(["no-such-program"], env=ENV, timeout=5).exit_code == 127


def test_the_time_limit_ends_the_whole_tree():
    found = shell("sleep 600 & echo $!; wait", timeout=1)
    assert found.exit_code is None
    wait_until(lambda: has_ended(int(found.stdout)))


def test_a_background_child_neither_holds_the_call_nor_outlives_it():
    found = shell("sleep 600 & echo $!", timeout=300)
    assert found.ok
    wait_until(lambda: has_ended(int(found.stdout)))


def test_kill_9_leaves_neither_children_nor_scratch_folders():
    program = """
from tare import processes
with processes.scratch_folder() as folder:
    child = processes.spawn(["/bin/sleep", "600"], env={})
    print(child.pid, folder, flush=True)
    child.wait()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        pid, folder = parent.stdout.readline().decode().split()
        parent.kill()
    wait_until(lambda: has_ended(int(pid)) and not Path(folder).exists())


LEAVES_AN_ORPHAN = """
import os, time
if (orphan := os.fork()) == 0:
    os.setsid()
    time.sleep(600)
while os.getsid(orphan) != orphan:
    time.sleep(0.01)
print(orphan)
"""


def test_kill_9_ends_a_detached_process_whose_parent_has_already_gone():
    program = f"""
import os, signal, sys
from tare import processes
processes.spawn([sys.executable, "-c", {LEAVES_AN_ORPHAN!r}], env={{}}).wait()
os.kill(os.getpid(), signal.SIGKILL)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        orphan = int(parent.stdout.readline())
    wait_until(lambda: has_ended(orphan))


def test_ending_a_tree_ends_its_own_orphan_and_not_that_of_another():
    argv = [sys.executable, "-c", LEAVES_AN_ORPHAN]
    with (
        processes.spawn(argv, env={}, stdout=subprocess.PIPE) as first,
        processes.spawn(argv, env={}, stdout=subprocess.PIPE) as second,
    ):
        orphans = [int(child.stdout.readline()) for child in (first, second)]
    processes.end_tree(first)
    wait_until(lambda: has_ended(orphans[0]))
    assert not has_ended(orphans[1])
    processes.end_tree(second)
    wait_until(lambda: has_ended(orphans[1]))


def test_a_daemon_outlives_the_program_that_ran_it_and_ends_with_the_isolation():
    with isolate() as isolation:
        argv = [sys.executable, "-c", LEAVES_AN_ORPHAN]
        daemon = int(processes.run(argv, env=isolation.env(), timeout=60).stdout)
        time.sleep(0.2)  # a kill takes a moment to show
        assert not has_ended(daemon)
    wait_until(lambda: has_ended(daemon))
