"""A shrink drains the nodes that go, and removes exactly those."""

import pytest

from drain.stage import SOON, assert_untouched, is_open_to_the_autoscaler, on_eks
from support.checks import assert_mentions, assert_settled
from support.environment import refusing_address
from support.resource import Resource
from support.workloads import ZONE, needing

removes_machines = pytest.mark.clouds(where=lambda cloud: cloud.name != "duplo")

SHRINKS = {
    "desiredSize": ({"desiredSize": 6}, {"desiredSize": 3}),
    "maxSize": ({"minSize": 1, "desiredSize": 6, "maxSize": 8}, {"minSize": 1, "maxSize": 3}),
}


def load_twelve(cluster):
    cluster.wait_for_nodes()
    cluster.workloads.deployment("web", 12, min_available=11)
    cluster.settle()
    cluster.kubelets.set_durations(pod_start=0.2, pod_stop=0.1)


def assert_serving(cluster, sandbox, nodes):
    cluster.wait_for_nodes()
    cluster.wait_until(cluster.workloads.are_settled)
    assert [len(group.nodes) for group in sandbox.groups()] == nodes
    assert (cluster.marks(), cluster.released()) == ({}, set())


@pytest.fixture
def six(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=6))
    load_twelve(cluster)
    return sandbox.group()


@on_eks
def test_of_equally_cheap_nodes_those_go_that_share_no_workload(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=4))
    cluster.wait_for_nodes()
    zones = {}
    for name, node in sorted(cluster.nodes().items()):
        zones.setdefault(node["metadata"]["labels"][ZONE], []).append(name)
    # By name alone, the first node of each zone would go, and with them all of `front`.
    for app, nodes in zip(("front", "back"), zip(*zones.values(), strict=True), strict=True):
        for node in nodes:
            cluster.workloads.pod(f"{app}-{node}", nodeName=node, metadata={"labels": {"app": app}})
            del cluster.workloads.replicas[f"{app}-{node}"]
        cluster.workloads.adopt(app, replicas=2)
    cluster.settle()

    resource.up(cloud.inputs(desiredSize=2))

    assert sorted(call.name.split("-")[0] for call in cluster.evictions()) == ["back", "front"]


@pytest.mark.parametrize(("before", "after"), SHRINKS.values(), ids=SHRINKS)
def test_six_nodes_become_three_within_the_budget(stack, cluster, sandbox, cloud, before, after):
    stack.declare(cloud.inputs(**before))
    stack.up()
    load_twelve(cluster)
    stack.declare(cloud.inputs(**after))

    outcome = stack.up()

    assert outcome.operations == {"workers": "replace" if cloud.name == "duplo" else "update"}
    assert cluster.lowest_ready() == {"web": 11}
    assert_serving(cluster, sandbox, [3])
    assert cluster.records() == {}
    stack.refresh()
    stack.preview("--expect-no-changes")


def test_a_group_is_split_in_one_run_although_its_pods_need_the_new_nodes(engine, resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=4))
    cluster.workloads.deployment("web", 8, min_available=7, **needing(cpu="700m"))
    cluster.settle()
    cluster.kubelets.set_durations(node_start=2, pod_start=0.2)
    sandbox.set_durations(create=3)
    other, half = Resource(engine, "other"), cloud.inputs(desiredSize=2)

    engine.together(lambda: resource.up(half), lambda: other.up(half))

    assert cluster.lowest_ready() == {"web": 7}
    assert_serving(cluster, sandbox, [2, 2])
    assert_settled(resource, half)


@removes_machines
@pytest.mark.parametrize("size", [0, 1])
def test_pods_that_will_not_fit_stop_it_before_anything_changes(resource, cluster, sandbox, cloud, size):
    resource.up(cloud.inputs(desiredSize=3))
    cluster.workloads.deployment("web", 6, min_available=5, **needing(cpu="700m"))
    cluster.settle()
    smaller = cloud.inputs(desiredSize=size)

    assert_mentions(resource.preview(smaller).warnings, "cannot move", "web")
    assert_mentions(resource.up(smaller, fails=True).problems, "web", "drain.force")

    assert [call for call in cluster.patches("nodes") if "unschedulable" in str(call.body)] == []
    assert (cluster.evictions(status=None), cluster.marks(), sandbox.events()) == ([], {}, [])
    assert_settled(resource, cloud.inputs(desiredSize=3))


@on_eks
def test_the_emptiest_nodes_go_and_the_zones_stay_even(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=6))
    cluster.wait_for_nodes()
    zones = {name: node["metadata"]["labels"][ZONE] for name, node in cluster.nodes().items()}
    # The newest of each zone, which is the one that the cloud would take.
    busy = {zones[name]: name for name in sandbox.group().nodes}
    for number, name in enumerate(busy.values()):
        cluster.workloads.pod(f"bare{number}", nodeName=name)
    cluster.settle()

    resource.up(cloud.inputs(desiredSize=len(busy)))

    assert set(sandbox.group().nodes) == set(busy.values())
    assert cluster.evictions(status=None) == []


@on_eks
def test_a_machine_that_has_not_joined_goes_first(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=2))
    load_twelve(cluster)
    serving = sandbox.group().nodes
    cluster.kubelets.hold_nodes()
    resource.up(cloud.inputs(desiredSize=3))

    resource.up(cloud.inputs(desiredSize=2))

    assert sandbox.group().nodes == serving
    assert cluster.evictions(status=None) == []


@removes_machines
@pytest.mark.parametrize("blow", ["cancel", "kill"])
@pytest.mark.parametrize("size", [3, 6], ids=["resumed", "reverted"])
def test_a_shrink_that_is_cut_short_can_go_on_or_back(engine, resource, cluster, sandbox, cloud, six, blow, size):
    cluster.kubelets.hold_pods()
    with engine.when(cluster.evictions, getattr(engine, blow)):
        resource.up(cloud.inputs(desiredSize=3), fails=True)
    cluster.kubelets.release()
    assert sandbox.group().nodes == six.nodes

    if blow == "kill" and size == 6:
        resource.refresh()
    resource.up(cloud.inputs(desiredSize=size))

    assert cluster.lowest_ready() == {"web": 11}
    assert_serving(cluster, sandbox, [size])
    assert_settled(resource, cloud.inputs(desiredSize=size))


@removes_machines
def test_bounds_that_the_program_ignores_are_as_before_afterwards(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs(minSize=1, desiredSize=4, maxSize=8))
    load_twelve(cluster)

    resource.up(cloud.inputs(minSize=1, desiredSize=2, maxSize=8), ignore_changes=["minSize", "maxSize"])

    group = sandbox.group()
    assert (group.min, len(group.nodes), group.max, is_open_to_the_autoscaler(group)) == (1, 2, 8, True)


@on_eks
def test_no_machine_goes_while_a_moved_pod_is_not_ready(resource, cluster, sandbox, cloud, six):
    cluster.kubelets.hold_pods()

    for _ in range(2):
        assert_mentions(resource.up(cloud.inputs(desiredSize=3, drain=SOON), fails=True).problems, "web")

    assert (sandbox.group().nodes, sandbox.group().min, sandbox.group().max) == (six.nodes, six.min, six.max)
    assert (cluster.lowest_ready(), cluster.marks()) == ({"web": 11}, {})


def test_an_unreachable_api_stops_it_before_anything_changes(resource, cluster, sandbox, cloud, six):
    cluster.kubelets.advertise(endpoint=f"https://{refusing_address()}")
    smaller = cloud.inputs(desiredSize=3)

    assert_mentions(resource.preview(smaller).warnings, "unreachable")
    assert_mentions(resource.up(smaller, fails=True).problems, "unreachable", "drain.mode")
    assert_untouched(cluster, sandbox)

    assert resource.up(cloud.inputs(desiredSize=3, drain={"mode": "CLOUD"})).operation == "update"
    assert len(sandbox.group().nodes) == 3
