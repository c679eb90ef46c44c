"""Adapters with a planted fault or cost, and made-up results."""

import shutil
import textwrap
from statistics import median

from tare.frameworks.adapter import BUNDLED, load_adapter
from tare.frameworks.dimensions import STANDARD
from tare.frameworks.plan import MatrixPlan
from tare.frameworks.result import Dimension, FrameworksResult, Row
from tare.frameworks.run import measure
from tare.frameworks.workload import Workload
from tare.results import Platform

DIMENSIONS = {x.name: x.unit for x in STANDARD}
TINY = Workload(N=2, K=3, T=2, trials=1, warmup=1)
TINY_FLAGS = ("-N", 2, "-K", 3, "-T", 2, "--warmup", 1)


def plant(parent, name, code="", toml="", *, node=False):
    """A copy of a floor with `code` after it. There, the floor's own build is `plain_build`."""
    folder = parent / name
    shutil.copytree(BUNDLED / ("bare-node" if node else "bare"), folder, dirs_exist_ok=True)
    (folder / "adapter.toml").write_text(textwrap.dedent(toml))
    entry = folder / ("adapter.mjs" if node else "adapter.py")
    source, code = entry.read_text(), textwrap.dedent(code)
    if not node:
        source += "\nimport time\nplain_build, plain_stub = build, stub_model\n"
    elif "function build" in code:
        source = source.replace("export function build", "function plain_build")
    entry.write_text(source + code)
    return folder


def rows_of(*folders, mode="A", workload=TINY):
    field = [load_adapter(folder) for folder in folders]
    return {row.framework: row for row in measure(MatrixPlan(field, workload, [mode])).results}


def made_up_row(name, samples, **fields):
    """`samples` serves every dimension, or is a function of the dimension."""

    def dimension(which):
        values = list(samples(which) if callable(samples) else samples)
        return Dimension(DIMENSIONS[which], median(values), values, [[x] for x in values])

    defaults = {
        "mode": "A",
        "status": "ok",
        "version": "1.0",
        "runtime": "python 3.12.0",
        "dimensions": {x: dimension(x) for x in DIMENSIONS} if samples else {},
    }
    return Row(framework=name, **{**defaults, **fields})


def made_up_result(*rows, platform="linux-x64", **fields):
    header = {
        "workload": Workload(),
        "created": "2026-01-01T00:00:00+00:00",
        "tare_version": "0.1.0",
        "platform": Platform(platform, "6.1", "Test CPU", 2, 8),
    }
    return FrameworksResult(results=list(rows), **{**header, **fields})
