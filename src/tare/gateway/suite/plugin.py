"""Runs inside the user's pytest, and tells the gateway what is running. It imports nothing of tare.

Each process gives its clients an address of its own, and appends a line to a file whenever it
enters or leaves a scope. The gateway reads that file before it answers a request. A file needs no
round trip, and works in a suite that blocks or mocks its sockets.
"""

from __future__ import annotations

import os
import uuid
from collections.abc import Generator
from json import dumps
from os import write  # by its own name, which a test's mock of `os.write` does not reach
from pathlib import Path
from typing import Any

import pytest

Wrapper = Generator[None, Any, None]

_GATEWAY = os.environ.get("TARE_PYTEST_GATEWAY", "")
_EVENTS = os.environ.get("TARE_PYTEST_EVENTS", "")
_PROCESS = uuid.uuid4().hex[:12]


class Reporter:
    """The hooks of one process: pytest itself, or a worker of xdist."""

    is_running = False

    def __init__(self) -> None:
        self._file = os.open(_EVENTS, os.O_WRONLY | os.O_APPEND)
        self._ids: dict[object, str] = {}
        self._whole_files: list[str] = []
        self._is_narrowed = False
        self._outcome = ""

    def tell(self, event: str, value: object) -> None:
        write(self._file, f"{dumps([_PROCESS, event, value])}\n".encode())

    def pytest_unconfigure(self) -> None:
        Reporter.is_running = False

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._ids[item] = item.nodeid  # before xdist adds a group's name to it

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.passed and "::" not in report.nodeid:
            self._whole_files.append(report.nodeid)
        elif report.failed or (report.skipped and "::" in report.nodeid):
            self._is_narrowed = True

    def pytest_deselected(self) -> None:
        self._is_narrowed = True

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Report the collected tests, unless some were left out and so could be
        mistaken for gone.
        """
        config = session.config
        if self._is_narrowed or any(getattr(config.option, x, "") for x in ("lf", "keyword")):
            return
        start = config.invocation_params.dir
        paths = [str(Path(start, x)) for x in config.args if "::" not in x]
        named = [x.partition("::")[0] for x in config.args if "::" in x]
        in_part = {os.path.relpath(Path(start, x), config.rootpath) for x in named}
        files = [x for x in self._whole_files if x not in in_part]
        found = {"root": str(config.rootpath), "paths": paths, "files": files}
        self.tell("collected", {**found, "tests": list(self._ids.values())})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        # A pytest that this test starts finds no gateway, so its requests stay this test's.
        os.environ.pop("TARE_PYTEST_GATEWAY", None)
        self._outcome = "failed"  # unless a report says otherwise
        self.tell("enter", self._ids.get(item, item.nodeid))
        yield
        self.tell("leave", self._outcome)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._outcome = "failed"
        elif report.skipped:
            ran = report.when == "call" and hasattr(report, "wasxfail")
            self._outcome = "passed" if ran else "skipped"
        elif report.when == "setup":
            self._outcome = "passed"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any], request: Any) -> Wrapper:
        if request.scope == "function":
            yield
            return
        name = _fixture_name(fixturedef, request)
        # Finalizers run last to first, so these two stand around the fixture's own teardown.
        fixturedef.addfinalizer(lambda: self.tell("leave", "passed"))
        self.tell("enter", f"<{name}>")
        error = (yield).excinfo
        skipped = error and isinstance(error[1], pytest.skip.Exception)
        self.tell("leave", "skipped" if skipped else "failed" if error else "passed")
        fixturedef.addfinalizer(lambda: self.tell("enter", f"<teardown of {name}>"))


def _fixture_name(fixturedef: pytest.FixtureDef[Any], request: Any) -> str:
    """Name a shared fixture in the same way whichever test asks for it first."""
    name = f"fixture {fixturedef.argname}"
    if hasattr(request, "param"):
        is_plain = isinstance(request.param, (str, int, float, type(None)))
        name += f"[{request.param if is_plain else request.param_index}]"
    home, user = fixturedef.baseid.strip("."), request.node.nodeid.strip(".")
    if home:
        name += f" of {home}"
    if user and user != home:
        name += f" for {user}"
    return name


def _take_own_address() -> None:
    """Add this process's id to each gateway address, in place of its parent's.

    It runs on import, since a conftest.py may make its clients.
    """
    for name, value in list(os.environ.items()):
        if value.startswith(f"{_GATEWAY}/"):
            path = value[len(_GATEWAY) + 1 :]
            path = path.partition("/")[2] if path.startswith("~") else path
            os.environ[name] = f"{_GATEWAY}/~{_PROCESS}/{path}"


_is_watched = bool(_GATEWAY) and Path(_EVENTS).is_file()
if _is_watched:
    _take_own_address()


def pytest_configure(config: pytest.Config) -> None:
    """Register the reporter once. A session that a test runs in this process is part of
    that test.
    """
    if _is_watched and not Reporter.is_running:
        Reporter.is_running = True
        config.pluginmanager.register(Reporter(), "tare-reporter")
