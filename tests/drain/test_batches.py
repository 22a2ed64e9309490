"""Where there is no room for a whole second group, old machines make way for new ones a few at a time."""

import threading
import time

import pytest

from drain.stage import SOON, assert_moved, on_eks
from support.checks import assert_mentions, assert_settled
from support.resource import Resource
from support.workloads import one_per_node

pytestmark = pytest.mark.clouds(where=lambda cloud: cloud.name != "duplo")

FIXED = {"desiredSize": 6}
AUTOSCALED = {"minSize": 5, "desiredSize": 6, "maxSize": 9}
SURGE = {"upgrade": {"maxSurge": 2}}


def load(cluster, replicas):
    cluster.wait_for_nodes()
    cluster.workloads.deployment("web", replicas, min_available=replicas - 2)
    cluster.settle()
    cluster.kubelets.set_durations(pod_start=0.1)


def sizes(group):
    return (group.min, len(group.nodes), group.max)


@pytest.mark.parametrize("limit", ["quota", "maxSurge"])
def test_twenty_nodes_are_replaced_with_room_for_twenty_two(resource, cluster, sandbox, cloud, limit):
    inputs = {"desiredSize": 20} | (SURGE if limit == "maxSurge" else {})
    resource.up(cloud.inputs(**inputs))
    load(cluster, 20)
    old = sandbox.group()
    sandbox.set_quota(22 if limit == "quota" else None)

    run = resource.up(cloud.inputs(**inputs, **cloud.replacement))

    assert sandbox.most_machines(at_first=20) == 22
    assert sizes(sandbox.group()) == sizes(old)
    assert cluster.lowest_ready()["web"] >= 18
    assert any("old nodes" in line and "pods left" in line for line in run.progress), run.progress
    assert_moved(cluster, sandbox, old)
    assert_settled(resource, cloud.inputs(**inputs, **cloud.replacement))


@pytest.mark.clouds(where=lambda cloud: cloud.roll)
def test_three_groups_upgrade_in_one_run_under_one_tight_quota(engine, cluster, sandbox, cloud):
    groups = [Resource(engine, name) for name in ("red", "green", "blue")]
    with cloud.before_cluster_upgrade(sandbox):
        for group in groups:
            group.up(cloud.inputs(desiredSize=4, version=cloud.older_version))
    load(cluster, 12)
    sandbox.set_quota(12 + 4)
    upgraded, created = cloud.inputs(desiredSize=4, version=cloud.current_version), threading.Barrier(len(groups))

    # The engine sends no Delete until every Create has ended.
    engine.together(*(lambda it=it: it.up(upgraded, rest_of_program=lambda: created.wait(120)) for it in groups))

    assert [(len(group.nodes), group.version[:4]) for group in sandbox.groups()] == [(4, cloud.current_version)] * 3
    assert cluster.lowest_ready()["web"] >= 10
    assert cluster.marks() == {}
    for group in groups:
        assert_settled(group, upgraded)


@pytest.mark.parametrize(
    ("blow", "size", "batches"), [("kill", FIXED, 1), ("cancel", AUTOSCALED, 2)], ids=["killed", "interrupted"]
)
@pytest.mark.parametrize("then", ["resume", "revert"])
def test_a_run_that_stops_after_a_batch_can_go_on_or_back(
    engine, resource, cluster, sandbox, cloud, blow, size, batches, then
):
    before, changed = cloud.inputs(**size, **SURGE), cloud.inputs(**size, **SURGE, **cloud.replacement)
    resource.up(before)
    load(cluster, 6)
    old = sandbox.group()
    with engine.when(lambda: len(sandbox.events("node_removed")) >= 2 * batches, getattr(engine, blow)):
        resource.up(changed, fails=True)
    assert len(sandbox.groups()) == 2

    resource.refresh()
    assert resource.preview(changed).operation == "same", "a size that the rollout holds is no drift"
    final = changed if then == "resume" else before
    resource.up(final)

    assert (sandbox.group().id == old.id, sizes(sandbox.group())) == (then == "revert", sizes(old))
    assert sandbox.most_machines(at_first=6) == 8
    assert cluster.lowest_ready()["web"] >= 4
    cluster.wait_for_nodes()
    assert cluster.marks() == {}
    assert_settled(resource, final)


@pytest.fixture
def six(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs(**FIXED))
    load(cluster, 6)
    return sandbox.group()


def test_without_any_surge_old_nodes_go_first(resource, cluster, sandbox, cloud, six):
    sandbox.set_quota(6)
    changed = cloud.inputs(**FIXED, **cloud.replacement, upgrade={"maxSurge": 0, "maxUnavailable": 3})

    resource.up(changed)

    assert sizes(sandbox.group()) == sizes(six)
    assert cluster.lowest_ready()["web"] >= 4
    assert_moved(cluster, sandbox, six)


@pytest.mark.parametrize("fits", [True, False])
def test_the_next_batch_is_drained_while_its_machines_boot_if_there_is_room(
    engine, resource, cluster, sandbox, cloud, fits
):
    resource.up(cloud.inputs(**FIXED))
    cluster.wait_for_nodes()
    cluster.workloads.deployment("web", 6, min_available=4, **({} if fits else one_per_node("web")))
    cluster.settle()
    old, seen = sandbox.group(), []
    sandbox.set_durations(termination=1)

    def hold_the_second_machines():
        cluster.kubelets.hold_nodes()
        cluster.wait_until(lambda: sum(len(group.nodes) for group in sandbox.groups() if group.id != old.id) == 4)
        time.sleep(3)
        occupied = set(cluster.workloads.placement().values()) & set(old.nodes)
        seen.append((len(sandbox.group(old.id).nodes), len(occupied)))
        cluster.kubelets.release()

    with engine.when(cluster.evictions, hold_the_second_machines):
        resource.up(cloud.inputs(**FIXED, **SURGE, **cloud.replacement))

    assert seen == [(4, 2 if fits else 4)], "no machine goes before its stand-in is Ready"
    assert cluster.lowest_ready()["web"] >= 4
    assert_moved(cluster, sandbox, old)


@on_eks
def test_new_nodes_on_which_pods_fail_cost_no_old_machine(resource, cluster, sandbox, cloud, six):
    cluster.kubelets.spoil_new_nodes("pods_crash")

    resource.up(cloud.inputs(**FIXED, **SURGE, **cloud.replacement, drain=SOON), fails=True)

    assert sandbox.group(six.id).nodes == six.nodes
    assert (cluster.lowest_ready(), cluster.marks()) == ({"web": 5}, {})


@on_eks
def test_a_successor_gets_its_size_although_the_rest_is_left_to_the_cloud(engine, resource, sandbox, cloud, six):
    changed = FIXED | SURGE | cloud.replacement
    with engine.when(lambda: sandbox.events("node_removed"), engine.cancel):
        resource.up(cloud.inputs(**changed), fails=True)

    resource.up(cloud.inputs(**changed, drain={"mode": "CLOUD"}))

    assert sizes(sandbox.group()) == sizes(six)


@on_eks
def test_a_successor_can_be_resized_beside_an_old_group_that_was_abandoned(engine, resource, sandbox, cloud, six):
    changed = FIXED | SURGE | cloud.replacement
    with engine.when(lambda: sandbox.events("node_removed"), engine.cancel):
        resource.up(cloud.inputs(**changed), fails=True)
    changed["deletionPolicy"] = "ABANDON"
    resource.up(cloud.inputs(**changed))
    assert sizes(sandbox.group(resource.id)) == sizes(six)

    resource.up(cloud.inputs(**changed | {"desiredSize": 7}))

    assert sizes(sandbox.group(resource.id)) == (7, 7, 7)


@on_eks
def test_a_successor_with_no_room_at_all_fails_soon_and_is_deleted(resource, cluster, sandbox, cloud, six):
    sandbox.set_quota(6)

    run = resource.up(cloud.inputs(**FIXED, **cloud.replacement), fails=True)

    assert_mentions(run.problems, "no room", "maxSurge", "--target")
    assert [(group.id, group.nodes) for group in sandbox.groups()] == [(six.id, six.nodes)]
    assert cluster.evictions(status=None) == []
