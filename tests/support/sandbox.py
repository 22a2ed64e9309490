"""The client of the sandbox's control API, which tests/sandbox/README.md describes."""

from __future__ import annotations

import json
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from support.sandbox_duplo import Duplo
from support.sandbox_gke import Gke
from support.sandbox_scaleway import Scaleway

ACCOUNT = "111111111111"
ACCESS_KEY = "AKIASANDBOX000000001"
OTHER_ACCOUNT = "222222222222"
OTHER_ACCESS_KEY = "AKIASANDBOX000000002"
SECRET_KEY = "sandbox-secret"
REGION = "us-east-1"
CLUSTER = "demo"
CLUSTER_ARN = f"arn:aws:eks:{REGION}:{ACCOUNT}:cluster/{CLUSTER}"
OTHER_CLUSTER_ARN = f"arn:aws:eks:{REGION}:{OTHER_ACCOUNT}:cluster/{CLUSTER}"
NODE_ROLE_ARN = f"arn:aws:iam::{ACCOUNT}:role/demo-nodes"
VPC = "vpc-demo"
PRIVATE_SUBNETS = ["subnet-private-a", "subnet-private-b", "subnet-private-c"]
PUBLIC_SUBNETS = ["subnet-public-a", "subnet-public-b", "subnet-public-c"]
ISOLATED_SUBNETS = ["subnet-isolated-a", "subnet-isolated-b", "subnet-isolated-c"]
CLUSTER_SUBNETS = ["subnet-public-a", "subnet-private-a", "subnet-public-b", "subnet-private-b"]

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
        latency: float | None = None,
    ) -> None:
        """Set how long later operations take (0.2 s at first), and the delay of each API call (0 at first)."""
        self.call("set_durations", create=create, update=update, roll=roll, delete=delete, latency=latency)

    def draw_durations(self, shortest: float, longest: float, *, seed: int) -> None:
        """Give each later operation a duration between these. The same seed gives each kind the same series."""
        self.call("draw_durations", shortest=shortest, longest=longest, seed=seed)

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
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"the condition was still false after {timeout} s")
            time.sleep(0.02)


class Eks:
    """The AWS actions. Each also takes `account` and `region`, which default to ACCOUNT and REGION."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def _call(self, action: str, /, **arguments: Any) -> Any:
        return self._sandbox.call(f"eks/{action}", **arguments)

    def put_cluster(
        self,
        name: str = CLUSTER,
        *,
        version: str | None = None,
        status: str | None = None,
        ip_family: str | None = None,
        vpc: str | None = None,
        subnets: Sequence[str] | None = None,
        endpoint: str | None = None,
        certificate_authority: str | None = None,
        **scope: str,
    ) -> str:
        """Change a cluster, or add one that is like `demo` unless told otherwise. Returns its ARN."""
        network = {"ip_family": ip_family, "vpc": vpc, "subnets": subnets}
        access = {"endpoint": endpoint, "certificate_authority": certificate_authority}
        return str(self._call("put_cluster", name=name, version=version, status=status, **network, **access, **scope))

    def delete_cluster(self, name: str = CLUSTER, **scope: str) -> None:
        """Remove a cluster and its groups at once."""
        self._call("delete_cluster", name=name, **scope)

    def put_subnet(
        self,
        subnet_id: str,
        *,
        zone: str = f"{REGION}a",
        vpc: str = VPC,
        map_public_ip: bool = False,
        tags: Mapping[str, str] | None = None,
        **scope: str,
    ) -> None:
        """Add or replace a subnet. Until a route table names it, it uses its VPC's main one (isolated in VPC)."""
        self._call("put_subnet", id=subnet_id, zone=zone, vpc=vpc, map_public_ip=map_public_ip, tags=tags, **scope)

    def put_route_table(
        self,
        table_id: str,
        *,
        default_route: str | None = None,
        subnets: Sequence[str] = (),
        vpc: str = VPC,
        main: bool = False,
        **scope: str,
    ) -> None:
        """Add or replace a route table. `default_route` is the target of 0.0.0.0/0: `igw-…`, `nat-…` or `tgw-…`."""
        self._call(
            "put_route_table", id=table_id, default_route=default_route, subnets=subnets, vpc=vpc, main=main, **scope
        )

    def create_launch_template(
        self, name: str, *, instance_type: str | None = None, image_id: str | None = None, **scope: str
    ) -> str:
        """Create a launch template at version 1. Returns its id."""
        return str(
            self._call("create_launch_template", name=name, instance_type=instance_type, image_id=image_id, **scope)
        )

    def add_launch_template_version(
        self, template_id: str, *, instance_type: str | None = None, image_id: str | None = None, **scope: str
    ) -> int:
        """Add a version that holds only what is given, and leave the default alone. Returns its number."""
        data = {"instance_type": instance_type, "image_id": image_id}
        return int(self._call("add_launch_template_version", id=template_id, **data, **scope))

    def set_default_launch_template_version(self, template_id: str, version: int, **scope: str) -> None:
        """Move `$Default`."""
        self._call("set_default_launch_template_version", id=template_id, version=version, **scope)

    def releases(self, version: str = "1.34") -> list[str]:
        """The Amazon Linux releases of a Kubernetes version, oldest first. There are two at first."""
        return list(self._call("releases", version=version))

    def publish_release(self, version: str = "1.34") -> str:
        """Publish a newer AMI for every Kubernetes version. Returns the Amazon Linux release for `version`."""
        return str(self._call("publish_release", version=version))

    def set_role_propagation(self, seconds: float) -> None:
        """Make EKS refuse a role for this long after CreateRole (0 at first)."""
        self._call("set_role_propagation", seconds=seconds)

    def set_group_quota(self, groups: int) -> None:
        """Set how many groups a cluster may have (30 at first)."""
        self._call("set_group_quota", groups=groups)

    def set_page_size(self, items: int) -> None:
        """Cap the pages of every list, so that a client must follow the tokens."""
        self._call("set_page_size", items=items)

    def set_health(self, group_id: str, code: str | None, message: str = "") -> None:
        """Make a group DEGRADED with this health issue or, with None, ACTIVE again."""
        self._call("set_health", id=group_id, code=code, message=message)

    def roles(self, **scope: str) -> list[dict[str, Any]]:
        """The IAM roles, `demo-nodes` included: name, arn, path, trust_policy, tags, attached, inline."""
        return list(self._call("roles", **scope))

    def put_credentials(
        self,
        access_key: str,
        secret_key: str = SECRET_KEY,
        *,
        session_token: str | None = None,
        expires_in: float | None = None,
        **scope: str,
    ) -> None:
        """Register or replace credentials. `expires_in=0` expires them now."""
        keys = {"access_key": access_key, "secret_key": secret_key, "session_token": session_token}
        self._call("put_credentials", expires_in=expires_in, **keys, **scope)

    def set_session_lifetime(self, seconds: float) -> None:
        """Cap the life of the credentials that STS issues from now on."""
        self._call("set_session_lifetime", seconds=seconds)
