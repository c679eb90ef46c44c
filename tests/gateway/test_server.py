import asyncio
import socket
import threading
from urllib.parse import urlsplit

from tare.gateway.server import listen
from tests.waiting import wait_until


def test_a_handler_whose_client_has_left_ends_with_the_server():
    requests, cancelled = [], threading.Event()

    async def never_answer(http, path):
        requests.append(http)
        try:
            await asyncio.Future()
        except asyncio.CancelledError:
            cancelled.set()
            raise

    with listen(never_answer) as server:
        with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as client:
            client.sendall(b"GET /slow HTTP/1.1\r\nHost: tare\r\n\r\n")
            wait_until(lambda: requests)
        wait_until(lambda: requests[0].transport is None)
    assert cancelled.is_set()
