"""A loopback port that passes TCP connections on to another."""

import select
import socket
import threading
from contextlib import suppress
from typing import Self
from urllib.parse import urlsplit


class Relay:
    """Keeps its address while what is behind it changes, or is cut off."""

    def __init__(self, target_url: str | None = None) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._connections: set[socket.socket] = set()
        self.dropped = 0
        """How many connections came while it led nowhere."""
        self.point_at(target_url)
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.point_at(None)
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def point_at(self, url: str | None) -> None:
        """End the open connections, and pass later ones to this loopback URL's port or, with None, drop them."""
        self._port = urlsplit(url).port if url else None
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=self._listener.accept()[:1], daemon=True).start()

    def _carry(self, client: socket.socket) -> None:
        self._connections.add(client)
        with suppress(OSError), client:
            if port := self._port:
                with socket.create_connection(("127.0.0.1", port)) as server:
                    _exchange(client, server)
            else:
                self.dropped += 1
        self._connections.discard(client)


def _exchange(client: socket.socket, server: socket.socket) -> None:
    peers = {client: server, server: client}
    for end in peers:
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while True:
        for source in select.select(list(peers), [], [])[0]:
            if not (data := source.recv(65536)):
                return
            peers[source].sendall(data)
