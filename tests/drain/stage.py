"""What the tests of draining share."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pytest

from support.cli import Outcome
from support.cluster import Cluster
from support.kubernetes_api import is_ready
from support.sandbox import Group, Sandbox
from support.stack import UP, Stack

on_eks = pytest.mark.clouds("eks")
"""For what happens in Kubernetes alone, and so is the same on every cloud."""

THREE_NODES = {"minSize": 1, "desiredSize": 3, "maxSize": 10}
SOON = {"timeout": "4s"}
"""A `drain` for a test in which it cannot finish."""
PATIENT = {"timeout": "60s"}
"""A `drain` for a test in which it must end before its time limit."""

EKS_GROUP = "eks.amazonaws.com/nodegroup"
RESPECT_BUDGETS = {"nodeDrainConfig": {"respectPdbDuringNodePoolDeletion": True}}


def load(cluster: Cluster, sandbox: Sandbox) -> Group:
    """Run four replicas of `web`, whose budget spares one, on the only group. Returns that group."""
    cluster.wait_for_nodes()
    cluster.workloads.deployment("web", 4, min_available=3)
    cluster.settle()
    cluster.kubelets.set_durations(pod_start=0.3, pod_stop=0.1)
    return sandbox.group()


def new_nodes(cluster: Cluster, old: Group) -> list[str]:
    """The Ready nodes outside a group."""
    return sorted(name for name, node in cluster.nodes().items() if name not in old.nodes and is_ready(node))


def evicted(cluster: Cluster, app: str) -> list[str]:
    """The pods of a workload whose eviction was tried."""
    return [call.name for call in cluster.evictions(status=None) if call.name.startswith(app)]


def after(seconds: float, action: Callable[[], object]) -> Callable[[], object]:
    """An action for `engine.when` that first leaves the provider time to do the wrong thing."""
    return lambda: (time.sleep(seconds), action())


@contextmanager
def within(seconds: float) -> Iterator[None]:
    started = time.monotonic()
    yield
    assert time.monotonic() - started < seconds


def up_and(stack: Stack, cluster: Cluster, condition: Callable[[], object], action: Callable[[], object]) -> Outcome:
    """Run `pulumi up`, and call `action` once `condition()` holds or the command has ended."""
    with stack.start(*UP) as command:
        cluster.wait_until(lambda: condition() or command.process.poll() is not None)
        action()
        return command.wait()


def is_open_to_the_autoscaler(group: Group) -> bool:
    """Some clouds have a switch besides the bounds."""
    switches = {
        "aks": lambda record: record["properties"]["enableAutoScaling"],
        "scaleway": lambda record: record["autoscaling"],
        "duplo": lambda record: record["spec"].get("enableClusterAutoscaler", False),
    }
    return group.min < group.max and switches.get(group.cloud, bool)(group.raw)


def said(outcome: Outcome, severity: str) -> str:
    """The CLI's diagnostics of one severity, such as "warning" or "error"."""
    messages = [event["diagnosticEvent"] for event in outcome.events if "diagnosticEvent" in event]
    return "\n".join(message["message"] for message in messages if message["severity"] == severity)


def assert_names_a_way_out(text: str) -> None:
    assert re.search(r"drain\.(force|mode)|NODEGROUP_DRAIN_(FORCE|MODE)", text), text


def assert_moved(cluster: Cluster, sandbox: Sandbox, old: Group) -> None:
    """The old group is gone, every replica is Ready elsewhere, and no mark of the drain is left."""
    assert old.id not in [group.id for group in sandbox.groups()]
    cluster.wait_for_nodes()
    cluster.wait_until(cluster.workloads.are_settled)
    assert not set(cluster.workloads.placement().values()) & set(old.nodes)
    assert cluster.marks() == {}
    assert cluster.released() == set()


def assert_still_serving(cluster: Cluster, sandbox: Sandbox, old: Group) -> None:
    """The old group has its nodes, every replica is Ready or soon will be, and no mark of the drain is left."""
    assert {group.id: group.nodes for group in sandbox.groups()}.get(old.id) == old.nodes
    assert cluster.marks() == {}
    assert cluster.released() == set()
    cluster.wait_until(cluster.workloads.are_settled, 20)


def assert_both_stay(cluster: Cluster, sandbox: Sandbox, old: Group) -> None:
    """The old group is as it was, its successor exists, and no mark of the drain is left."""
    kept, _successor = sandbox.groups()
    assert (kept.id, kept.nodes, kept.min, kept.max) == (old.id, old.nodes, old.min, old.max)
    assert is_open_to_the_autoscaler(kept) == is_open_to_the_autoscaler(old)
    assert not [event for event in sandbox.events("operation_started") if event.subject == "delete"]
    assert cluster.marks() == {}
    assert cluster.released() == set()


def assert_untouched(cluster: Cluster, sandbox: Sandbox) -> None:
    """Nothing was asked to change, in the cloud or in Kubernetes."""
    assert sandbox.writes() == []
    assert [call for call in cluster.calls() if call.verb == "patch" and not call.dry_run] == []
    assert cluster.evictions(status=None) == []
