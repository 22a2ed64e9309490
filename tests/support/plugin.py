"""The real plugin binary, called over gRPC with plain Python values."""

import random
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import grpc
from google.protobuf.empty_pb2 import Empty
from google.rpc import status_pb2
from pulumi.runtime.proto import provider_pb2 as proto
from pulumi.runtime.proto import provider_pb2_grpc

from support import paths
from support.log_server import LogServer
from support.values import Properties, decode, encode

TYPE = "nodegroup:index:NodeGroup"
PROVIDER_URN = "urn:pulumi:test::project::pulumi:providers:nodegroup::default"
# Only so that a plugin that hangs fails its test; the real engine sets no deadline.
# An eviction whose sender was killed half way holds its budget for two minutes, which the next drain waits out.
CALL_DEADLINE_SECONDS = 300


def urn_of(name: str) -> str:
    return f"urn:pulumi:test::project::{TYPE}::{name}"


URN = urn_of("workers")

Autonaming = tuple[Literal["PROPOSE", "ENFORCE", "DISABLE"], str]
"""A mode, and the name that the engine proposes."""


@dataclass(frozen=True)
class Failure:
    property: str
    reason: str

    def __str__(self) -> str:
        return f"{self.property}: {self.reason}" if self.property else self.reason


@dataclass(frozen=True)
class Checked:
    inputs: Properties
    failures: list[Failure]


@dataclass(frozen=True)
class Diff:
    """`changes` is none, some or unknown. `detailed` maps a path to add, delete or update, or its `-replace` twin."""

    changes: str
    detailed: dict[str, str]
    replaces: bool
    delete_before_replace: bool


@dataclass(frozen=True)
class Object:
    """What Create, Update, Read or a partial failure tells of a group. None stands for an absent field."""

    id: str
    outputs: Properties | None
    inputs: Properties | None = None


class RpcError(Exception):
    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


class PartialFailure(RpcError):
    """The group exists but is not ready. Users see the reasons, not the status message."""

    def __init__(self, code: grpc.StatusCode, detail: proto.ErrorResourceInitFailed) -> None:
        super().__init__(code, "\n".join(detail.reasons))
        self.object = _object(detail.id, detail)
        self.reasons = list(detail.reasons)


class Plugin:
    """One plugin process, after Handshake. A failed call raises RpcError or PartialFailure."""

    def __init__(self, environment: Mapping[str, str], flags: Sequence[str] = ()) -> None:
        self._log_server = LogServer()
        self.messages = self._log_server.messages
        self._stderr = tempfile.NamedTemporaryFile("r", dir=environment["HOME"], suffix=".stderr")  # noqa: SIM115
        self.process = subprocess.Popen(
            [paths.PLUGIN, *flags, self._log_server.address],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=environment,
            cwd=environment["HOME"],
        )
        port = self.process.stdout.readline()
        assert port, f"the plugin ended before it printed its port: {self.stderr()}"
        self._channel = grpc.insecure_channel(f"127.0.0.1:{int(port)}", [("grpc.max_receive_message_length", -1)])
        self._stub = provider_pb2_grpc.ResourceProviderStub(self._channel)
        self.handshake = self.call("Handshake", proto.ProviderHandshakeRequest(engine_address=self._log_server.address))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._channel.close()
        self.process.kill()
        self.process.__exit__(None, None, None)
        self._log_server.stop()
        # pytest shows this beside a failure.
        print(self.stderr(), end="")
        self._stderr.close()

    def stderr(self) -> str:
        return Path(self._stderr.name).read_text()

    def call(self, method: str, request: Any) -> Any:
        """Send any RPC as a protobuf message."""
        try:
            return getattr(self._stub, method)(request, timeout=CALL_DEADLINE_SECONDS)
        except grpc.RpcError as error:
            raise _failure(error) from None

    def check_config(self, news: Properties, olds: Properties | None = None) -> Checked:
        request = proto.CheckRequest(urn=PROVIDER_URN, olds=encode(olds or {}), news=encode(news))
        return _checked(self.call("CheckConfig", request))

    def diff_config(self, olds: Properties, news: Properties) -> Diff:
        request = proto.DiffRequest(urn=PROVIDER_URN, olds=encode(olds), old_inputs=encode(olds), news=encode(news))
        return _diff(self.call("DiffConfig", request))

    def configure(self, config: Properties | None = None) -> None:
        flags = {"acceptSecrets": True, "sends_old_inputs": True, "sends_old_inputs_to_delete": True}
        self.call("Configure", proto.ConfigureRequest(args=encode(config or {}), **flags))

    def check(
        self,
        news: Properties,
        olds: Properties | None = None,
        *,
        urn: str = URN,
        seed: bytes | None = None,
        autonaming: Autonaming | None = None,
    ) -> Checked:
        request = proto.CheckRequest(
            olds=encode(olds or {}),
            news=encode(news),
            randomSeed=seed or random.randbytes(32),
            autonaming=autonaming and {"mode": autonaming[0], "proposed_name": autonaming[1]},
            **_identity(urn),
        )
        return _checked(self.call("Check", request))

    def diff(self, old: Object, news: Properties, *, urn: str = URN, ignore_changes: Sequence[str] = ()) -> Diff:
        request = proto.DiffRequest(**_change(old, news, ignore_changes), **_identity(urn))
        return _diff(self.call("Diff", request))

    def create(self, inputs: Properties, *, urn: str = URN, preview: bool = False, timeout: float = 0) -> Object:
        request = proto.CreateRequest(properties=encode(inputs), preview=preview, timeout=timeout, **_identity(urn))
        response = self.call("Create", request)
        return Object(response.id, decode(response.properties), inputs)

    def update(
        self,
        old: Object,
        news: Properties,
        *,
        urn: str = URN,
        preview: bool = False,
        timeout: float = 0,
        ignore_changes: Sequence[str] = (),
    ) -> Object:
        change = _change(old, news, ignore_changes)
        response = self.call(
            "Update", proto.UpdateRequest(preview=preview, timeout=timeout, **change, **_identity(urn))
        )
        return Object(old.id, decode(response.properties), news)

    def read(self, old: Object, *, urn: str = URN, timeout: float = 0) -> Object:
        """To import, pass `Object(id, None)`."""
        request = proto.ReadRequest(
            id=old.id, properties=encode(old.outputs), inputs=encode(old.inputs), timeout=timeout, **_identity(urn)
        )
        response = self.call("Read", request)
        return _object(response.id, response)

    def delete(self, old: Object, *, urn: str = URN, timeout: float = 0) -> None:
        request = proto.DeleteRequest(
            id=old.id, properties=encode(old.outputs), old_inputs=encode(old.inputs), timeout=timeout, **_identity(urn)
        )
        self.call("Delete", request)

    def cancel(self) -> None:
        self.call("Cancel", Empty())


def _identity(urn: str) -> dict[str, str]:
    return {"urn": urn, "type": TYPE, "name": urn.split("::", 3)[3]}


def _change(old: Object, news: Properties, ignore_changes: Sequence[str]) -> dict[str, Any]:
    olds = {"olds": encode(old.outputs), "old_inputs": encode(old.inputs)}
    return {"id": old.id, "news": encode(news), "ignoreChanges": ignore_changes, **olds}


def _object(id: str, message: Any) -> Object:
    outputs, inputs = (decode(getattr(message, f)) if message.HasField(f) else None for f in ("properties", "inputs"))
    return Object(id, outputs, inputs)


def _checked(response: proto.CheckResponse) -> Checked:
    return Checked(decode(response.inputs), [Failure(each.property, each.reason) for each in response.failures])


def _diff(response: proto.DiffResponse) -> Diff:
    detailed = {
        path: proto.PropertyDiff.Kind.Name(change.kind).lower().replace("_", "-")
        for path, change in response.detailedDiff.items()
        if response.hasDetailedDiff
    }
    return Diff(
        changes=proto.DiffResponse.DiffChanges.Name(response.changes).removeprefix("DIFF_").lower(),
        detailed=detailed,
        replaces=bool(response.replaces) or any(kind.endswith("-replace") for kind in detailed.values()),
        delete_before_replace=response.deleteBeforeReplace,
    )


def _failure(error: grpc.RpcError) -> RpcError:
    status = status_pb2.Status.FromString(dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b""))
    partial = proto.ErrorResourceInitFailed()
    # Like the engine's gRPC library, drop details whose code is not the call's.
    if status.code == error.code().value[0] and any(detail.Unpack(partial) for detail in status.details):
        return PartialFailure(error.code(), partial)
    return RpcError(error.code(), error.details())
