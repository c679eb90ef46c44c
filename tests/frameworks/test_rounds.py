import threading
from collections import Counter
from itertools import groupby
from random import Random

import pytest

from tare.frameworks import rounds
from tare.frameworks.dimensions import AT_ONCE, NEW_AGENT, ONE_TURN, T_TURNS
from tare.frameworks.rounds import Schedule, run_round

OPERATIONS = [NEW_AGENT, ONE_TURN, AT_ONCE, T_TURNS]
SCHEDULE = Schedule(6, 1.5)


class Recorder:
    def __init__(self, name, log, seconds=0.01, dies_in=None, operations=OPERATIONS):
        self.name, self.log, self.seconds, self.dies_in = name, log, seconds, dies_in
        self.status, self.operations = "ok", operations
        self.repetition_seconds, self.repetitions = seconds, 0

    def __getattr__(self, step):
        def record(operation=None, repetitions=None):
            job = operation and operation.name
            self.log.append((step, job, self.name, self.seconds))
            self.repetitions = repetitions or self.repetitions
            if (step, job) == self.dies_in:
                self.status = "failed"

        return record


def schedule(seed=0, schedule=SCHEDULE, **runners):
    log = []
    field = [Recorder(name, log, **options) for name, options in runners.items()]
    run_round(field, Random(seed), schedule, lambda: sum(entry[3] for entry in log))
    return [entry[:3] for entry in log]


def test_all_launch_then_each_job_is_warmed_before_its_bursts():
    steps = [key for key, _ in groupby(schedule(a={}, b={}), lambda entry: entry[:2])]
    jobs = ["fresh", "turn", "parallel", "conversation"]
    ending = ["end_process", "run_alone", "keep_trial"]
    middle = [(step, job) for job in jobs for step in ("warm", "burst")]
    assert steps == [
        ("launch", None),
        ("measure_memory", None),
        *middle,
        *((x, None) for x in ending),
    ]


@pytest.mark.parametrize("abreast", [False, True])
def test_workers_launch_alone_unless_the_pace_is_abreast(abreast):
    launched_by = []
    runner = Recorder("a", [])
    runner.launch = lambda: launched_by.append(threading.current_thread())
    run_round([runner], Random(0), Schedule(abreast=abreast))
    assert [x is threading.current_thread() for x in launched_by] == [not abreast]


def test_every_pass_gives_each_worker_one_burst_in_seeded_order():
    log = schedule(a={}, b={}, c={})
    names = "".join(name for step, _, name in log if step == "burst")
    passes = [names[start : start + 3] for start in range(0, len(names), 3)]
    assert len(passes) == 24
    assert {"".join(sorted(x)) for x in passes} == {"abc"}
    assert len(set(passes)) > 1
    again, other = (
        [x[2] for x in schedule(n, a={}, b={}, c={}) if x[0] == "burst"] for n in (0, 1)
    )
    assert list(names) == again != other


def test_a_slow_worker_sits_out_later_passes():
    bursts = Counter(x[2] for x in schedule(a={}, b={"seconds": 1}) if x[:2] == ("burst", "turn"))
    assert bursts == {"a": 6, "b": 2}


def test_a_minor_operation_gets_a_third_of_the_time():
    log = schedule(schedule=Schedule(30, 6, minor=(AT_ONCE,)), a={"seconds": 1})
    bursts = Counter(job for step, job, _ in log if step == "burst")
    assert (bursts["turn"], bursts["parallel"]) == (6, 2)


@pytest.mark.parametrize(("alike", "repetitions"), [(False, [2, 1]), (True, [2, 2])])
def test_a_long_repetition_gets_no_second_unless_a_rival_does(alike, repetitions):
    field = [Recorder("a", [], 0.024), Recorder("b", [], 0.026)]
    run_round(field, Random(0), Schedule(long_seconds=0.025, alike=alike), lambda: 0)
    assert [runner.repetitions for runner in field] == repetitions


def test_untimed_steps_share_the_cores_and_their_faults_come_through(monkeypatch):
    monkeypatch.setattr(rounds, "usable_cpus", lambda: {0, 1})
    meeting = threading.Barrier(2, timeout=60)
    with pytest.raises(ZeroDivisionError):
        rounds.on_all_cores([meeting.wait, lambda: (meeting.wait(), 1 / 0)])


def test_a_worker_that_dies_keeps_no_trial():
    log = schedule(a={}, b={"dies_in": ("burst", "turn")})
    assert [name for step, _, name in log if step == "keep_trial"] == ["a"]


def test_only_the_jobs_of_the_wanted_dimensions_run():
    log = schedule(a={"operations": [T_TURNS]})
    assert {job for step, job, _ in log if step == "burst"} == {"conversation"}


def test_an_interrupt_ends_every_process():
    log = []
    runner = Recorder("a", log)
    runner.burst = lambda *_: (_ for _ in ()).throw(KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        run_round([runner], Random(0), Schedule())
    assert log[-1][0] == "end_process"
