import json
import signal
import subprocess
import sys

import pytest

from tests.frameworks.planted import TINY_FLAGS, plant
from tests.waiting import has_ended, wait_until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("command", ["frameworks --adapter stalls", "compare stalls bare"])
def test_an_interrupted_run_keeps_its_rounds_and_leaves_no_worker(tare, tmp_path, command, ending):
    result, marker = tmp_path / "r.json", tmp_path / "stalled"
    result.write_text("an earlier result")
    stall_in_round_two = f"""
        if "schema_version" in open({str(result)!r}).read():
            with open({str(marker)!r}, "w") as file: print(os.getpid(), file=file)
            time.sleep(600)
    """
    plant(tmp_path, "stalls", stall_in_round_two)
    argv = [sys.executable, "-m", "tare", *command.split(), "--out=r.json", *map(str, TINY_FLAGS)]
    with subprocess.Popen(
        argv,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: marker.exists() and marker.read_text())
        process.send_signal(ending)
        said = process.communicate()[1]
    wait_until(lambda: has_ended(int(marker.read_text())))
    assert ending == signal.SIGKILL or (process.returncode, "tare report" in said) == (130, True)
    assert json.loads(result.read_text())["partial"]
    assert "Partial result" in tare("report", result).stdout
    assert [x.read_text() for x in (tmp_path / "history").iterdir()] == ["an earlier result"]
