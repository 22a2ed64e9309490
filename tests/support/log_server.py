"""The part of Pulumi's engine that a plugin calls back: `Engine.Log`."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc


@dataclass(frozen=True)
class Message:
    """`severity` is debug, info, warning or error. An ephemeral message is a progress line."""

    severity: str
    text: str
    urn: str
    ephemeral: bool


class LogServer(engine_pb2_grpc.EngineServicer):
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._server = grpc.server(ThreadPoolExecutor(max_workers=1))
        engine_pb2_grpc.add_EngineServicer_to_server(self, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def Log(self, request: engine_pb2.LogRequest, context: grpc.ServicerContext) -> Empty:
        severity = engine_pb2.LogSeverity.Name(request.severity).lower()
        self.messages.append(Message(severity, request.message, request.urn, request.ephemeral))
        return Empty()

    def stop(self) -> None:
        self._server.stop(grace=None).wait()
