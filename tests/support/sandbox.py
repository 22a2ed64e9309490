"""The client of the sandbox's control API, which tests/sandbox/README.md describes."""

from __future__ import annotations

import itertools
import json
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from support.sandbox_aks import Aks
from support.sandbox_duplo import Duplo
from support.sandbox_eks import Eks
from support.sandbox_gke import Gke
from support.sandbox_scaleway import Scaleway
from support.waiting import wait_until

OperationKind = Literal["create", "update", "roll", "delete"]
FaultKind = Literal[
    "throttled",  # 429 in the cloud's own format
    "empty_429",
    "disguised_throttle",  # EKS's 400 "Request limit exceeded."
    "forbidden",
    "expired_token",
    "server_error",
    "unavailable",
    "reset",  # the connection is reset and the request is not handled
    "lost_answer",  # the request is handled, then the connection is reset
    "slow_body",
    "truncated_body",
    "proxy_404",
    "proxy_502",
    "redirect",
]


def with_tls(url: str) -> str:
    """The sandbox answers https on the same port."""
    return url.replace("http://", "https://", 1)


class SandboxError(Exception):
    """The sandbox refused a control call."""


@dataclass(frozen=True)
class Request:
    """A call to a cloud's API. `status` is None if no answer was sent; header names are lower case."""

    time: float
    cloud: str
    operation: str
    method: str
    path: str
    query: str
    headers: dict[str, str]
    body: str
    status: int | None
    write: bool
    fault: str | None

    def json(self) -> Any:
        """The body, parsed as JSON."""
        return json.loads(self.body)


@dataclass(frozen=True)
class Event:
    """Something a cloud did. `subject` is a node's id, or the kind of the operation."""

    time: float
    kind: Literal["operation_started", "operation_succeeded", "operation_failed", "node_added", "node_removed"]
    cloud: str
    group: str
    subject: str


@dataclass(frozen=True)
class Group:
    """A node group on any cloud. `status` is the cloud's word; taint effects are Kubernetes' (`NoSchedule`)."""

    cloud: str
    id: str
    cluster: str
    name: str
    status: str
    size: int
    min: int
    max: int
    labels: dict[str, str]
    taints: list[dict[str, str]]
    tags: dict[str, str]
    version: str
    instance_types: list[str]
    zones: list[str]
    system_labels: dict[str, str]
    nodes: list[str]
    raw: dict[str, Any]


class Sandbox:
    """Stages and observes a running sandbox. Times are Unix seconds; durations are seconds."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self.tls_url = with_tls(self.url)
        self.aks = Aks(self)
        self.duplo = Duplo(self)
        self.eks = Eks(self)
        self.gke = Gke(self)
        self.scaleway = Scaleway(self)
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, action: str, /, **arguments: Any) -> Any:
        """Run a control action, leaving out the arguments that are None."""
        body = json.dumps({key: value for key, value in arguments.items() if value is not None}).encode()
        try:
            with self._opener.open(f"{self.url}/_sandbox/{action}", body, timeout=30) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                raise SandboxError(f"{action}: {error.read().decode()}") from None

    def requests(self, operation: str | None = None) -> list[Request]:
        """The calls to the clouds, oldest first, optionally of one operation such as "CreateNodegroup"."""
        return [Request(**entry) for entry in self.call("requests", operation=operation)]

    def writes(self) -> list[Request]:
        """The calls that ask for a change, refused ones included."""
        return [request for request in self.requests() if request.write]

    def events(self, kind: str | None = None) -> list[Event]:
        """When operations started and finished, and when nodes came and went."""
        return [Event(**entry) for entry in self.call("events") if kind in (None, entry["kind"])]

    def clear_log(self) -> None:
        """Forget the requests and events so far."""
        self.call("clear_log")

    def set_durations(
        self,
        *,
        create: float | None = None,
        update: float | None = None,
        roll: float | None = None,
        delete: float | None = None,
        termination: float | None = None,
        latency: float | None = None,
    ) -> None:
        """Set how long later operations take (0.2 s at first), and the delay of each API call (0 at first)."""
        operations = {"create": create, "update": update, "roll": roll, "delete": delete}
        self.call("set_durations", **operations, termination=termination, latency=latency)

    def set_quota(self, machines: int | None) -> None:
        """Let no more than this many machines exist at once, over all groups. None lifts the limit."""
        self.call("set_quota", machines=machines)

    def most_machines(self, at_first: int = 0) -> int:
        """The most machines that have existed at once, if there were `at_first` when the log was last cleared."""
        steps = [{"node_added": 1, "node_removed": -1}.get(event.kind, 0) for event in self.events()]
        return max(itertools.accumulate(steps, initial=at_first))

    def draw_durations(self, shortest: float, longest: float, *, seed: int) -> None:
        """Give each later operation a duration between these. The same seed gives each kind the same series."""
        self.call("draw_durations", shortest=shortest, longest=longest, seed=seed)

    def add_unknown_fields(self, name: str, *, maps: Sequence[str]) -> None:
        """Give every object of later answers the field `name`, except those under the keys in `maps`."""
        self.call("add_unknown_fields", name=name, maps=maps)

    def fault(
        self,
        kind: FaultKind,
        operation: str | None = None,
        *,
        skip: int = 0,
        times: int | None = 1,
        cloud: str | None = None,
        seconds: float | None = None,
        location: str | None = None,
    ) -> None:
        """Let `skip` matching calls pass, then break `times` of them (None: all). No `operation` matches any.

        `seconds` is how long a `slow_body` takes; `location` is where a `redirect` points.
        """
        effect = {"kind": kind, "seconds": seconds, "location": location}
        self.call("add_fault", effect=effect, operation=operation, skip=skip, times=times, cloud=cloud)

    def respond(
        self,
        operation: str | None,
        status: int,
        body: str = "",
        headers: Mapping[str, str] | None = None,
        *,
        skip: int = 0,
        times: int | None = 1,
    ) -> None:
        """Give matching calls this answer instead of handling them."""
        effect = {"kind": "respond", "status": status, "body": body, "headers": dict(headers or {})}
        self.call("add_fault", effect=effect, operation=operation, skip=skip, times=times)

    def clear_faults(self) -> None:
        """Drop the faults, and the failures and holds that no operation has taken yet."""
        self.call("clear_faults")

    def fail_next(self, kind: OperationKind, code: str, message: str = "", *, times: int = 1) -> None:
        """Accept the next operation of this kind, then fail it, as with `NodeCreationFailure`."""
        self.call("fail_next", kind=kind, code=code, message=message, times=times)

    def hold_next(self, kind: OperationKind, *, times: int = 1) -> None:
        """Keep the next operation of this kind in progress until `release`. Combines with `fail_next`."""
        self.call("hold_next", kind=kind, times=times)

    def release(self) -> None:
        """Let every held operation finish, and drop the holds not yet taken."""
        self.call("release")

    def groups(self) -> list[Group]:
        """Every group on every cloud, oldest first."""
        return [Group(**entry) for entry in self.call("groups")]

    def group(self, id_or_name: str | None = None) -> Group:
        """The one group with this id or name; without an argument, the only group."""
        found = [group for group in self.groups() if id_or_name in (None, group.id, group.name)]
        if len(found) != 1:
            raise SandboxError(f"expected one group, found {[group.id for group in found]}")
        return found[0]

    def autoscale(self, group_id: str, size: int) -> None:
        """Act as the autoscaler: set the live size, within the group's bounds."""
        self.call("autoscale", id=group_id, size=size)

    def edit_group(
        self,
        group_id: str,
        *,
        labels: Mapping[str, str] | None = None,
        taints: Sequence[Mapping[str, str]] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        """Act as a console user: each argument that is given replaces the whole collection, at once."""
        self.call("edit_group", id=group_id, labels=labels, taints=taints, tags=tags)

    def delete_group(self, group_id: str, *, wait: bool = True) -> None:
        """Act as a console user: delete a group at once or, without `wait`, start an ordinary delete."""
        self.call("delete_group", id=group_id, wait=wait)

    def wait_until(self, condition: Callable[[], object], timeout: float = 30) -> None:
        """Poll until `condition()` is true."""
        wait_until(condition, timeout)
