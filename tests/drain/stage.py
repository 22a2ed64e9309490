"""What the tests of draining share."""

import re

import pytest

from support.cli import Outcome
from support.cluster import Cluster
from support.sandbox import Group, Sandbox

on_eks = pytest.mark.clouds("eks")
"""For what happens in Kubernetes alone, and so is the same on every cloud."""

THREE_NODES = {"minSize": 1, "desiredSize": 3, "maxSize": 10}
SOON = {"timeout": "4s"}
"""A `drain` for a test in which it cannot finish."""

RESPECT_BUDGETS = {"nodeDrainConfig": {"respectPdbDuringNodePoolDeletion": True}}


def load(cluster: Cluster, sandbox: Sandbox) -> Group:
    """Run four replicas of `web`, whose budget spares one, on the only group. Returns that group."""
    cluster.wait_for_nodes()
    cluster.workloads.deployment("web", 4, min_available=3)
    cluster.settle()
    cluster.kubelets.set_durations(pod_start=0.3, pod_stop=0.1)
    return sandbox.group()


def is_open_to_the_autoscaler(group: Group) -> bool:
    """Scaleway and DuploCloud have a switch besides the bounds."""
    switches = {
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


def assert_both_stay(cluster: Cluster, sandbox: Sandbox, old: Group) -> None:
    """The old group is as it was, its successor exists, and no mark of the drain is left."""
    kept, _successor = sandbox.groups()
    assert (kept.id, kept.nodes, kept.min, kept.max) == (old.id, old.nodes, old.min, old.max)
    assert is_open_to_the_autoscaler(kept) == is_open_to_the_autoscaler(old)
    assert not [event for event in sandbox.events("operation_started") if event.subject == "delete"]
    assert cluster.marks() == {}


def assert_untouched(cluster: Cluster, sandbox: Sandbox) -> None:
    """Nothing was asked to change, in the cloud or in Kubernetes."""
    assert sandbox.writes() == []
    assert [call for call in cluster.calls() if call.verb == "patch" and not call.dry_run] == []
    assert cluster.evictions(status=None) == []
