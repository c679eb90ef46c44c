"""A Harbor environment made of bubblewrap. It runs in Harbor's Python, and imports no tare.

Each command is one bubblewrap call on the same scratch root, with no capability, no variable of
the caller's, and no network but the loopback ports that it was given. Files move in and out
through such calls too, so a link that the agent makes never resolves outside.
"""

import asyncio
import os
import shlex
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

WORKDIR = "/app"
_OWN = "/run/tare"
_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "etc/alternatives", "etc/ld.so.cache")
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_FOLDERS = ("app", "etc", "home/agent", "logs/agent", "logs/artifacts", "logs/verifier", "tmp")
_FILES = {
    "etc/passwd": "root:x:0:0::/home/agent:/bin/bash\n",
    "etc/group": "root:x:0:\n",
    "etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
_VARIABLES = {"HOME": "/home/agent", "LANG": "C.UTF-8", "SHELL": "/bin/bash", "USER": "root"}
_KEPT_BYTES = 8 << 20
"""Of a command's output Harbor reads only the end, to name an error."""


class Sandbox(BaseEnvironment):
    def __init__(
        self,
        *args: Any,
        bubblewrap: str,
        read_only: Sequence[str] = (),
        dependencies: Sequence[Sequence[str]] = (),
        hidden: Sequence[str] = (),
        path: Sequence[str] = (),
        ports: Sequence[int] = (),
        **kwargs: Any,
    ) -> None:
        """`read_only` is shown at its own path, and `hidden` is not, even if it lies in /usr.

        `dependencies` are a task's, each as a source and a target. They are read-only too.
        """
        self._dependencies = dependencies
        self._bubblewrap, self._path, self._ports = bubblewrap, path, ports
        self._python = Path(sys.base_prefix, "bin/python3")
        self._shown = {x: x for x in (sys.base_prefix, *read_only)}
        self._hidden = [x for x in hidden if x.startswith("/usr/") and Path(x).is_dir()]
        self._cleanup = AsyncExitStack()
        super().__init__(*args, **kwargs)

    @staticmethod
    def type() -> str:
        return "tare-sandbox"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities(disable_internet=True)

    def _validate_definition(self) -> None:
        """Any task will do: its Dockerfile is ignored."""

    async def start(self, force_build: bool) -> None:
        scratch = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        self._root, self._own = scratch / "root", scratch / "own"
        for folder in (self._own, *(self._root / name for name in _FOLDERS)):
            folder.mkdir(parents=True)
        for name, text in _FILES.items():
            (self._root / name).write_text(text)
        for name in _SYSTEM:
            if "/" not in name and Path("/", name).is_symlink():
                (self._root / name).symlink_to(Path("/", name).readlink())
            elif Path("/", name).exists():
                self._shown[f"/{name}"] = f"/{name}"
        self._shown[_OWN] = str(self._own)
        shutil.copy(Path(__file__).with_name("tare_init.py"), self._own)
        # A socket's address holds about 100 bytes, which a long TMPDIR would pass.
        own = os.open(self._own, os.O_RDONLY)
        self._cleanup.callback(os.close, own)
        for port in self._ports:
            address = f"/proc/self/fd/{own}/{port}"
            server = await asyncio.start_unix_server(partial(_forward, port), address)
            self._cleanup.callback(server.close)
        if (self.environment_dir / "app").is_dir():
            await self.upload_dir(self.environment_dir / "app", WORKDIR)
        for source, target in self._dependencies:
            # A mount point inside a task's own folder could be a link, which `_target` cannot see.
            place = PurePosixPath(target)
            taken = map(PurePosixPath, (*self._shown, "/dev", "/proc"))
            if any(x.is_relative_to(place) or place.is_relative_to(x) for x in taken):
                raise RuntimeError(f"a task's dependencies cannot be mounted at {target}")
            self._shown[target] = source

    async def stop(self, delete: bool) -> None:
        await self._cleanup.aclose()

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            async with asyncio.timeout(timeout_sec):
                status = await self._run(command, out, err, cwd or WORKDIR, self._merge_env(env))
            return ExecResult(stdout=_tail(out), stderr=_tail(err), return_code=status)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        folder, target = shlex.quote(str(Path(target_path).parent)), shlex.quote(target_path)
        with Path(source_path).open("rb") as source:
            await self._transfer(f"mkdir -p {folder} && cat >{target}", stdin=source)

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        with tempfile.TemporaryFile() as archive:
            with tarfile.open(fileobj=archive, mode="w") as tar:
                tar.add(os.path.realpath(source_dir), ".")
            archive.seek(0)
            target = shlex.quote(target_dir)
            command = f"mkdir -p {target} && tar -x --no-same-owner -C {target}"
            await self._transfer(command, stdin=archive)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        with Path(target_path).open("wb") as target:
            await self._transfer(f"cat {shlex.quote(source_path)}", stdout=target)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        with tempfile.TemporaryFile() as archive:
            command = f"tar -c --hard-dereference -C {shlex.quote(source_dir)} ."
            await self._transfer(command, stdout=archive)
            archive.seek(0)
            with tarfile.open(fileobj=archive) as tar:
                plain = (x for x in tar if x.isfile() or x.isdir())
                tar.extractall(target_dir, plain, filter="data")

    async def _transfer(
        self, command: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
    ) -> None:
        with tempfile.TemporaryFile() as said:
            if await self._run(command, stdout or said, said, "/", stdin=stdin):
                raise RuntimeError(f"`{command}` failed in the sandbox: {_tail(said)[-500:]}")

    async def _run(
        self,
        command: str,
        stdout: IO[bytes],
        stderr: IO[bytes],
        cwd: str,
        env: Mapping[str, str] | None = None,
        stdin: IO[bytes] | None = None,
    ) -> int:
        init = [
            str(self._python),
            "-I",
            "-S",
            f"{_OWN}/tare_init.py",
            command,
            *map(str, self._ports),
        ]
        # In a file, since anyone on the machine can read a command line, and these hold a key.
        with tempfile.TemporaryFile() as options:
            options.write(b"".join(os.fsencode(x) + b"\0" for x in self._options(cwd, env or {})))
            options.seek(0)
            process = await asyncio.create_subprocess_exec(
                *(self._bubblewrap, "--args", str(options.fileno()), *init),
                env={},
                pass_fds=[options.fileno()],
                stdin=stdin or asyncio.subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        try:
            return await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    def _options(self, cwd: str, env: Mapping[str, str]) -> list[str]:
        options = ["--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0"]
        options += ["--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1"]
        options += ["--hostname", "sandbox", "--bind", str(self._root), "/"]
        options += ["--proc", self._target("/proc"), "--dev", self._target("/dev")]
        mounts = [(target, ["--ro-bind", source]) for target, source in self._shown.items()]
        mounts += [(x, ["--tmpfs"]) for x in self._hidden]
        for target, mount in sorted(mounts, key=lambda x: PurePosixPath(x[0]).parts):
            options += [*mount, self._target(target)]
        path = [env.get("PATH", _SYSTEM_PATH), *self._path, str(self._python.parent)]
        for name, value in {**_VARIABLES, **env, "PATH": ":".join(path)}.items():
            options += ["--setenv", name, value]
        options += ["--chdir", cwd]
        if any("\0" in option for option in options):
            raise ValueError("a NUL character cannot be passed to the sandbox")
        return options

    def _target(self, path: str) -> str:
        """bubblewrap makes a mount point while it still sees the machine, and follows links."""
        place = self._root.resolve() / path.lstrip("/")
        if place.resolve() != place:
            raise RuntimeError(f"a link has taken the place of {path} in the sandbox")
        return path


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT_BYTES))
    return file.read().decode(errors="replace")


async def _forward(port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        writer.close()
    else:
        await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()
    writer.close()
