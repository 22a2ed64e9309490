"""Pods are moved before a NoExecute taint would evict them, and the preview names those that a change strands."""

import pytest

from drain.stage import PATIENT, SOON, evicted, on_eks, within
from support.checks import assert_mentions, assert_settled
from support.resource import Resource

DEDICATED = [{"key": "dedicated", "value": "batch", "effect": "NoExecute"}]
TOLERATION = {"key": "dedicated", "operator": "Exists"}


def load(cluster, **web):
    cluster.wait_for_nodes()
    cluster.workloads.deployment("web", 4, min_available=3, **web)
    cluster.workloads.deployment("batch", 2, tolerations=[TOLERATION])
    cluster.settle()
    cluster.kubelets.set_durations(pod_start=0.2, pod_stop=0.1)


def test_pods_that_do_not_tolerate_it_move_first_and_the_rest_stay(stack, cluster, sandbox, cloud):
    stack.declare(cloud.inputs())
    stack.up()
    load(cluster)
    old, staying = sandbox.group(), cluster.workloads.placement("batch")
    other = cloud.create_outside(sandbox, "other")
    cluster.settle()
    stack.declare(cloud.inputs(taints=DEDICATED))

    outcome = stack.up()

    assert cluster.lowest_ready()["web"] == 3
    assert set(cluster.workloads.placement("web").values()) <= set(other.nodes)
    if cloud.name != "duplo":
        assert outcome.operations == {"workers": "update"}
        assert (sandbox.group(old.id).nodes, cluster.workloads.placement("batch")) == (old.nodes, staying)
    assert (cluster.marks(), cluster.records()) == ({}, {})
    stack.refresh()
    stack.preview("--expect-no-changes")


@on_eks
def test_a_resumed_run_waits_for_the_last_pod_that_was_moved(engine, resource, cluster, sandbox, cloud, old):
    cluster.wait_for_nodes()
    cluster.workloads.stateful_set("store", 1)
    cluster.settle()
    cloud.create_outside(sandbox, "other")
    cluster.settle()
    cluster.kubelets.hold_pods()

    def has_moved():
        return any(pod["spec"].get("nodeName") not in (None, *old.nodes) for pod in cluster.workloads.pods("store"))

    with engine.when(has_moved, engine.kill):
        resource.up(cloud.inputs(taints=DEDICATED, drain=PATIENT), fails=True)

    run = resource.up(cloud.inputs(taints=DEDICATED, drain=SOON), fails=True)

    assert_mentions(run.problems, "store", "not back")
    assert not sandbox.group(old.id).taints


@on_eks
@pytest.mark.parametrize("web", [{}, {"tolerations": [TOLERATION | {"effect": "NoExecute", "tolerationSeconds": 30}]}])
def test_it_is_refused_when_they_have_nowhere_to_go(resource, cluster, sandbox, cloud, old, web):
    load(cluster, **web)

    assert_mentions(resource.preview(cloud.inputs(taints=DEDICATED)).warnings, "web")
    assert_mentions(resource.up(cloud.inputs(taints=DEDICATED), fails=True).problems, "web")

    assert (sandbox.writes(), cluster.evictions(status=None), cluster.marks()) == ([], [], {})


@on_eks
def test_an_update_does_not_wait_for_its_own_new_nodes(resource, cluster, cloud, old):
    load(cluster)

    with within(30):
        assert_mentions(resource.up(cloud.inputs(taints=DEDICATED, desiredSize=3), fails=True).problems, "web")


@on_eks
def test_a_taint_that_all_pods_tolerate_cordons_nothing(resource, cluster, cloud, old):
    load(cluster, tolerations=[TOLERATION])

    resource.up(cloud.inputs(taints=DEDICATED))

    assert (cluster.patches("nodes"), cluster.evictions(status=None)) == ([], [])
    assert_settled(resource, cloud.inputs(taints=DEDICATED))


@on_eks
def test_a_killed_run_goes_on(engine, resource, cluster, sandbox, cloud, old):
    load(cluster)
    Resource(engine, "other").up(cloud.inputs())
    cluster.settle()
    with engine.when(cluster.evictions, engine.kill):
        resource.up(cloud.inputs(taints=DEDICATED), fails=True)

    resource.up(cloud.inputs(taints=DEDICATED))

    assert (cluster.lowest_ready(), evicted(cluster, "batch")) == ({"web": 3, "batch": 2}, [])
    assert cluster.marks() == {}
    assert_settled(resource, cloud.inputs(taints=DEDICATED))


WEB = {"labels": {"tier": "web"}}
STRANDING = {
    "a label is removed": {},
    "a label is changed": {"labels": {"tier": "front"}},
    "a NoSchedule taint": WEB | {"taints": [DEDICATED[0] | {"effect": "NoSchedule"}]},
}


@on_eks
@pytest.mark.parametrize("change", STRANDING.values(), ids=STRANDING)
def test_the_preview_names_pods_that_could_not_come_back_and_a_roll_is_refused(
    resource, cluster, sandbox, cloud, change
):
    before, after = ({"upgrade": {"strategy": "IN_PLACE"}} | version for version in cloud.roll)
    resource.up(cloud.inputs(**WEB, **before))
    load(cluster, nodeSelector=WEB["labels"])

    warnings = resource.preview(cloud.inputs(**change, **before)).warnings
    assert ("web" in warnings, "batch" in warnings) == (True, False)
    assert_mentions(resource.up(cloud.inputs(**change, **after), fails=True).problems, "web", "roll")
    assert sandbox.writes() == []

    cloud.create_outside(sandbox, "other", labels=WEB["labels"])
    cluster.settle()
    assert resource.preview(cloud.inputs(**change, **before)).warnings == ""
