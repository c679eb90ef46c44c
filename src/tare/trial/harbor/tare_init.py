"""The sandbox's first process: `tare_init.py COMMAND PORT...`.

It shows each socket beside this file as a loopback port, and runs the command. Nothing inside can
kill the first process, and everything inside ends with it.
"""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress

FOLDER = __file__.rpartition("/")[0]  # pathlib would slow the start of every command


def copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def serve(listener: socket.socket, port: str) -> None:
    while True:
        with suppress(OSError):
            near, far = listener.accept()[0], socket.socket(socket.AF_UNIX)
            near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            far.connect(f"{FOLDER}/{port}")
            for ends in ((near, far), (far, near)):
                threading.Thread(target=copy, args=ends, daemon=True).start()


def main(command: str, *ports: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for port in ports:
        listener = socket.create_server(("127.0.0.1", int(port)))
        threading.Thread(target=serve, args=(listener, port), daemon=True).start()
    ignored_by_python = signal.SIGPIPE, signal.SIGXFSZ
    shell = os.posix_spawn(
        "/bin/bash", ["bash", "-c", command], os.environ, setsigdef=ignored_by_python
    )
    while True:
        ended, status = os.wait()  # orphans are its children too
        if ended == shell:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
