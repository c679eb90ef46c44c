"""Charging time to packages, on made-up profiles."""

import pytest

from tare.frameworks.profiling.cpython import Function, call_seconds, import_seconds
from tare.frameworks.profiling.records import PackageShare, shares
from tare.frameworks.profiling.v8 import CpuProfile, Frame, ProfileNode, sample_seconds

STANDARD = {"copy", "json", "re", "site"}

IMPORT_LOG = """\
import time: self [us] | cumulative | imported package
import time:     10000 |      10000 | site
a warning that the framework printed
import time:     20000 |      20000 |       re
import time:     30000 |      50000 |     json
import time:    100000 |     150000 |   helper.core
import time:      5000 |       5000 |   copy
import time:    200000 |     355000 | app
"""


def test_a_standard_module_is_charged_to_the_package_that_imported_it():
    assert import_seconds(IMPORT_LOG, STANDARD, 0.5) == pytest.approx(
        {"app": 0.205, "helper": 0.15, "(runtime)": 0.01, "(outside imports)": 0.135}
    )


def test_standard_functions_are_split_among_their_callers_even_through_recursion():
    functions = [
        Function("run", "a.agent", 1, []),
        Function("check", "b", 2, [(0, 2, 4)]),
        Function("deepcopy", "copy", 4, [(0, 1.5, 6), (1, 0.5, 2), (3, 2, 3)]),
        Function("_deepcopy_list", "copy", 4, [(2, 4, 7)]),
        Function("<method 'recv_into' of '_socket.socket' objects>", None, 3, [(1, 3, 3)]),
        Function("<built-in method gc.collect>", None, 0.5, []),
    ]
    assert call_seconds(functions, STANDARD) == pytest.approx(
        {"a": 1 + 6, "b": 2 + 2, "(waiting)": 3, "(runtime)": 0.5}
    )


def test_a_sample_goes_to_the_innermost_package():
    calls = [
        ProfileNode(1, Frame("(root)", ""), (2, 5, 6)),
        ProfileNode(2, Frame("run", "file:///my%20app/node_modules/a/index.js"), (3,)),
        ProfileNode(3, Frame("check", "/app/node_modules/a/node_modules/@s/b/lib/x.js"), (4,)),
        ProfileNode(4, Frame("require", "node:internal/modules/helpers")),
        ProfileNode(5, Frame("(idle)", "")),
        ProfileNode(6, Frame("(garbage collector)", "")),
    ]
    profile = CpuProfile(calls, [2, 3, 4, 5, 6], [1e6, 2e6, 3e6, 4e6, 6e6])
    assert sample_seconds(profile) == {"a": 1, "@s/b": 5, "(waiting)": 4, "(runtime)": 6}


def test_compiling_is_shared_by_length_and_finding_by_count():
    calls = [
        ProfileNode(1, Frame("(root)", ""), (2,)),
        ProfileNode(2, Frame("link", "node:internal/modules/esm/module_job"), (3,)),
        ProfileNode(3, Frame("compileSourceTextModule", "node:internal/modules/esm/utils")),
    ]
    profile = CpuProfile(calls, [2, 3], [3e6, 10e6])
    modules = [
        ("file:///node_modules/big/index.js", 800),
        ("file:///node_modules/many/a.js", 100),
        ("file:///node_modules/many/b.js", 100),
    ]
    assert sample_seconds(profile, modules) == {"big": 1 + 8, "many": 2 + 2}
    assert sample_seconds(profile) == {"(runtime)": 13}


def test_shares_are_ranked_and_leave_out_what_took_no_time():
    assert shares({"a": 1, "b": 3, "c": 0, "d": -0.1}) == (
        PackageShare("b", 75),
        PackageShare("a", 25),
    )
    assert shares({}) == ()
