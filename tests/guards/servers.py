"""Servers on loopback that stand between the provider and the sandbox, or beside them."""

import http.client
import json
import select
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote_plus
from xml.sax.saxutils import escape

from support.certificates import Authority, sandbox_files

FRAMING_HEADERS = ("content-length", "transfer-encoding", "connection")
TLS_HANDSHAKE = b"\x16"


@dataclass(frozen=True)
class Asked:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes

    def text(self) -> str:
        """All of it on one line, with what a form hides spelled out too."""
        body = self.body.decode()
        return " ".join([*(f"{name}={value}" for name, value in self.headers.items()), body, unquote_plus(body)])


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_json(cls, status: int, body: object) -> "Answer":
        return cls(status, json.dumps(body).encode(), {"content-type": "application/json"})


class Server(ThreadingHTTPServer):
    """Gives each request to `answer`, which a test may swap. As a proxy it tunnels, to loopback only.

    It speaks TLS to whoever starts with it, as Azure's sign-in does, and without a `certificate` uses the sandbox's.
    """

    def __init__(self, answer: Callable[[Asked], Answer], certificate: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.asked: list[Asked] = []
        self.callers: set[int] = set()
        """The ports that requests came from."""
        self.tunnels: set[int] = set()
        """The ports that its tunnels call from."""
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.address}"
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(*([certificate] if certificate else sandbox_files()))
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def finish_request(self, request: socket.socket, client_address: tuple[str, int]) -> None:
        # A client that refuses a certificate or an answer just goes.
        with suppress(OSError):
            if self.url.startswith("https") or request.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
                request = self.tls.wrap_socket(request, server_side=True)
            with request:
                super().finish_request(request, client_address)

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        asked = Asked(self.command, self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.asked.append(asked)
        self.server.callers.add(self.client_address[1])
        answer = self.server.answer(asked)
        self.send_response_only(answer.status)
        for name, value in (answer.headers | {"content-length": str(len(answer.body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def do_CONNECT(self) -> None:
        self.close_connection = True
        host, _, port = self.path.rpartition(":")
        self.send_response_only(200 if host == "127.0.0.1" else 403)
        self.end_headers()
        if host == "127.0.0.1":
            with socket.create_connection((host, int(port))) as far_end:
                self.server.tunnels.add(far_end.getsockname()[1])
                peers = {self.connection: far_end, far_end: self.connection}
                while data := (source := select.select(list(peers), [], [])[0][0]).recv(65536):
                    peers[source].sendall(data)


def forward(url: str, asked: Asked) -> Answer:
    """The answer of the server at `url`. The Host header stays, since AWS's signature covers it."""
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
        connection.request(asked.method, asked.path, asked.body or None, asked.headers)
        response = connection.getresponse()
        headers = {name: value for name, value in response.getheaders() if name.lower() not in FRAMING_HEADERS}
        return Answer(response.status, response.read(), headers)


def forward_edited(url: str, asked: Asked, edit: Callable[[dict], dict]) -> Answer:
    """The same, with `edit` applied to each object of the JSON answer."""
    real = forward(url, asked)
    return Answer(real.status, real.body and json.dumps(json.loads(real.body, object_hook=edit)).encode(), real.headers)


def issue_certificate(folder: Path) -> tuple[Path, Path]:
    """The files of a new authority, and of a loopback server's certificate with its key."""
    authority = Authority()
    folder.mkdir()
    (folder / "authority.pem").write_text(authority.certificate)
    (folder / "server.pem").write_text("".join(authority.issue_for_loopback()))
    return folder / "authority.pem", folder / "server.pem"


def echo_as_page(asked: Asked) -> Answer:
    """A gateway's refusal. The credentials come first, since only the start of a page is shown."""
    headers = {name: value for name, value in asked.headers.items() if "auth" in name or "token" in name}
    secret_fields = [each for each in asked.body.decode().split("&") if "token=" in each.lower()]
    return Answer(400, f"echo {' '.join([*secret_fields, *headers.values()])} {asked.text()}".encode())


def echo_as_error(asked: Asked) -> Answer:
    """A refusal that repeats the request, in a form that the caller takes for its service's own."""
    text = f"echo {asked.text()}"
    if asked.body.startswith(b"Action="):
        error = f"<Error><Code>Echo</Code><Message>{escape(text)}</Message></Error>"
        return Answer(400, f"<ErrorResponse>{error}</ErrorResponse>".encode())
    if b"grant_type" in asked.body:
        return Answer.of_json(400, {"error": "echo", "error_description": text})
    google = {"code": 400, "status": "INVALID_ARGUMENT", "message": text}
    return Answer.of_json(400, {"__type": "Echo", "type": "invalid_arguments", "message": text, "error": google})
