"""One saver: from its files to a driver."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType, ModuleType

from tare import environments, processes
from tare.environments.packages import LOCK_FILES
from tare.errors import InputError, SetupError, TareError
from tare.hosts.plugins import HookRunner
from tare.inputs import read_text
from tare.isolation import isolate
from tare.savers.interface import Driver, Installation, Role, Workplace
from tare.savers.manifest import MAX_NAME_LENGTH, Manifest, read_manifest
from tare.savers.rewriters import Filter, Rewriter
from tare.savers.routers import Router
from tare.savers.site import Site
from tare.savers.versions import read_version
from tare.terminal import Progress, quiet

MANIFEST = "saver.toml"
_START_SECONDS = 120


@dataclass(frozen=True)
class Saver:
    """A saver as its files describe it, before it is installed or started."""

    name: str
    role: Role
    manifest: Manifest
    file: Path
    code: CodeType | None
    """Its compiled `saver.py`, if it has one."""

    @property
    def needs_environment(self) -> bool:
        """Whether tare installs it from its own locks.

        Only a saver's folder counts, since a lone TOML file may lie beside a project's locks.
        """
        manifest = self.manifest
        return (
            self.file.name == MANIFEST
            and bool(manifest.program or manifest.package)
            and any(self.file.with_name(name).exists() for name in LOCK_FILES)
            and not (manifest.prefer_path and shutil.which(manifest.program))
        )

    @property
    def strategies(self) -> tuple[str, ...]:
        """The ways to call it that its instructions recommend. A single way has the name ""."""
        return self.manifest.strategies or ("",)

    @property
    def origin(self) -> str:
        on_path = self.manifest.program and not self.needs_environment
        return "your own, on PATH" if on_path else self.manifest.origin

    def installed(
        self, progress: Progress = quiet
    ) -> tuple[Path | None, environments.Environment | None]:
        """Its program and its environment, which is built if need be. Raises `SetupError`."""
        name = self.manifest.program
        locked = environments.ensure(self.file.parent, progress) if self.needs_environment else None
        found = name and shutil.which(locked.program(name) if locked else name)
        if name and not found:
            remedy = self.manifest.install or "install it and put it on PATH"
            raise SetupError(f"{name} is not installed; {remedy}")
        return Path(found).absolute() if found else None, locked

    @contextmanager
    def start(self, workplace: Workplace, progress: Progress = quiet) -> Iterator[Driver]:
        """Install it if need be, and prepare it. Any fault in that is a `SetupError`."""
        with self.open_site(workplace, progress) as site:
            yield self.start_at(site)

    @contextmanager
    def open_site(self, workplace: Workplace, progress: Progress = quiet) -> Iterator[Site]:
        program, environment = self.installed(progress)
        with ExitStack() as cleanup:
            yield Site(
                name=self.name,
                folder=self.file.parent,
                manifest=self.manifest,
                program=program,
                environment=environment,
                workplace=workplace,
                isolation=cleanup.enter_context(isolate()),
                scratch=cleanup.enter_context(processes.scratch_folder()),
                cleanup=cleanup,
                progress=progress,
            )

    def start_at(self, site: Site) -> Driver:
        driver = self._driver(site)
        driver.name, driver.role, driver.origin = self.name, self.role, self.origin
        driver.call_outs = site.isolation.call_outs
        if not driver.version:
            driver.version = read_version(self.manifest, site.program, site.environment)
        return driver

    def _driver(self, site: Site) -> Driver:
        try:
            with processes.deadline(_START_SECONDS):
                driver = self._entry_point()(site)
            if isinstance(driver, Driver):
                self._add_manifest_instructions(driver)
        except TareError as error:
            raise SetupError(str(error)) from error
        except (
            Exception,
            SystemExit,
            processes.DeadlineExceeded,
        ) as error:  # it costs only its own row
            raise SetupError(f"{type(error).__name__}: {error}") from error
        if not isinstance(driver, Driver):
            raise SetupError("`start` in saver.py must return a Driver")
        if plugin := getattr(driver.installation, "plugin", None):
            # Or a plugin that is broken would look cheap.
            hooks = HookRunner([plugin], site.workplace.repository)
            hooks.at_start()
            for complaint in hooks.failures.values():
                raise SetupError(f"its SessionStart hook failed: {complaint}")
        return driver

    def _add_manifest_instructions(self, driver: Driver) -> None:
        """The instructions in saver.toml apply unless saver.py gives its own, so none are free."""
        if self.manifest.instructions and not driver.installation.instructions:
            instructions = self.manifest.instructions
            driver.installation = replace(driver.installation, instructions=instructions)

    def _entry_point(self) -> Callable[[Site], object]:
        if self.code is None:
            if self.manifest.proxy:
                from tare.savers.proxies import Proxy  # it brings the gateway, slow to import

                return Proxy
            kinds = {"rewriter": Rewriter, "filter": Filter, "router": Router}
            return next((kinds[name] for name in self.manifest.tables), _OnlyInstructions)
        # Not imported, which would leave bytecode in the user's folder.
        module = sys.modules[self.code.co_filename] = ModuleType(self.code.co_filename)
        module.__file__ = self.code.co_filename
        exec(self.code, module.__dict__)
        start: Callable[[Site], object] | None = getattr(module, "start", None)
        if start is None:
            raise SetupError("saver.py needs a function `start(site)`")
        return start


class _OnlyInstructions(Driver):
    def __init__(self, site: Site) -> None:
        self.installation = Installation(instructions=site.manifest.instructions)


@contextmanager
def empty_workplace(host: str = "claude-code") -> Iterator[Workplace]:
    """An empty folder, with a scratch HOME and no network."""
    with isolate() as isolation:
        folder = isolation.home.with_name("project")
        folder.mkdir()
        env = isolation.env([Path(entry) for entry in os.get_exec_path()])
        yield Workplace(folder, env, host=host)


@contextmanager
def started(saver: Saver, progress: Progress = quiet) -> Iterator[Driver]:
    """Start a saver in an empty project, as replaying recorded results needs."""
    with empty_workplace() as workplace, saver.start(workplace, progress) as driver:
        yield driver


def load(path: Path) -> Saver:
    """A saver from its folder or its TOML file. Raises `InputError`."""
    file = path / MANIFEST if path.is_dir() else path
    in_folder = file.name == MANIFEST
    code = _compile(file.with_name("saver.py")) if in_folder else None
    manifest, role = read_manifest(file, has_code=code is not None)
    words = re.findall(r"[A-Za-z0-9_]+", file.parent.resolve().name if in_folder else file.stem)
    name = manifest.name or "-".join(words)[:MAX_NAME_LENGTH] or "saver"
    return Saver(name, role, manifest, file.absolute(), code)


def _compile(path: Path) -> CodeType | None:
    try:
        return compile(read_text(path), path.absolute(), "exec") if path.exists() else None
    except SyntaxError as error:
        raise InputError(f"{path}: line {error.lineno}: {error.msg}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
