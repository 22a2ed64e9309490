"""New and busy clusters, and what Scaleway's errors and statuses mean."""

import json

import pytest

from support.checks import assert_mentions, assert_settled
from support.resource import Resource


def test_two_first_pools_at_once_both_succeed_without_racing_the_cluster(engine, sandbox, cloud):
    sandbox.scaleway.put_cluster(kind="kapsule", startup_seconds=1)
    resources = [Resource(engine, name) for name in ("system", "workers")]

    engine.together(*(lambda each=each: each.up(cloud.inputs()) for each in resources))

    assert {group.id for group in sandbox.groups()} == {each.id for each in resources}
    assert [write.status for write in sandbox.writes()] == [200, 200]


@pytest.mark.parametrize("replacing", [False, True], ids=["a first pool", "after the last was deleted"])
def test_a_create_ends_once_the_cluster_is_ready_too(resource, engine, sandbox, cloud, replacing):
    if replacing:
        resource.up(cloud.inputs(**cloud.replacement))
    sandbox.scaleway.put_cluster(startup_seconds=3600)
    sandbox.clear_log()

    def is_waiting_for_the_cluster():
        return any("cluster is still creating" in message.text for message in engine.plugin.messages)

    with engine.when(is_waiting_for_the_cluster, lambda: sandbox.scaleway.put_cluster(status="ready")):
        resource.up(cloud.inputs(replaceStrategy="DELETE_FIRST"))

    assert resource.outputs["status"] == "ACTIVE"


@pytest.mark.parametrize("command", ["create", "update", "delete"])
def test_a_cluster_in_a_transient_state_is_waited_for(resource, engine, sandbox, cloud, command):
    if command != "create":
        resource.up(cloud.inputs())
    sandbox.scaleway.put_cluster(status="updating")
    sandbox.clear_log()

    with engine.when(sandbox.writes, lambda: sandbox.scaleway.put_cluster(status="ready")):
        run = resource.destroy() if command == "delete" else resource.up(cloud.inputs(autoRepair=True))

    assert_mentions("\n".join(run.progress), "cluster", "is updating")
    assert (sandbox.writes()[0].status, sandbox.writes()[-1].status) == (409, 200)


def test_a_shrink_waits_for_the_surplus_node_to_go(resource, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=3))
    sandbox.set_durations(update=1)

    resource.up(cloud.inputs(desiredSize=2))

    assert len(sandbox.group().nodes) == len(resource.outputs["scaleway"]["nodes"]) == 2


def test_a_name_taken_after_the_first_look_offers_the_import(resource, sandbox, cloud):
    theirs = cloud.create_outside(sandbox, "web")
    sandbox.respond("ListPools", 200, json.dumps({"total_count": 0, "pools": []}))
    sandbox.clear_log()

    assert_mentions(resource.up(cloud.inputs(name="web"), fails=True).problems, "pulumi import", theirs.id)
    assert [write.status for write in sandbox.writes()] == [400]
    assert sandbox.groups() == [theirs]


def test_a_name_that_only_contains_ours_is_no_clash(resource, sandbox, cloud):
    cloud.create_outside(sandbox, "web-2")
    sandbox.fault("reset", "CreatePool")

    resource.up(cloud.inputs(name="web"))

    assert resource.id == sandbox.group("web").id


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (412, {"type": "out_of_stock", "resource": "PRO2-XXS"}, ["PRO2-XXS", "another node type or zone"]),
        (503, {"type": "out_of_stock", "resource": "PRO2-XXS"}, ["out_of_stock"]),
        (403, {"type": "quotas_exceeded", "details": [{"resource": "nodes", "quota": 5, "current": 4}]}, ["4 of 5"]),
        (404, {"type": "not_found", "resource": "security_group", "resource_id": "sg"}, ["security_group sg"]),
    ],
)
def test_a_refusal_is_shown_and_not_tried_again(resource, sandbox, cloud, status, body, words):
    sandbox.respond("CreatePool", status, json.dumps(body), times=None)

    assert_mentions(resource.up(cloud.inputs(), fails=True).problems, *words)
    assert (len(sandbox.writes()), resource.state.current) == (1, None)


def test_nodes_without_public_addresses_need_a_gateway(resource, sandbox, cloud):
    sandbox.scaleway.put_cluster(public_gateway=False)

    assert_mentions(resource.up(cloud.inputs(block={"publicIpDisabled": True}), fails=True).problems, "gateway")


def test_a_pool_in_warning_that_has_nodes_is_never_replaced_and_still_takes_changes(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.scaleway.set_health(resource.id, "warning", "a node does not answer")

    assert_settled(resource, cloud.inputs())
    assert resource.outputs["status"] == "DEGRADED"
    assert_mentions(resource.up(cloud.inputs(labels={"tier": "web"})).warnings, "does not answer")


def test_a_failed_growth_keeps_the_pool_and_can_be_undone(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    nodes = sandbox.group().nodes
    sandbox.fail_next("update", "out_of_stock")

    assert_mentions(resource.up(cloud.inputs(desiredSize=5), fails=True).problems, "out_of_stock")

    assert resource.up(cloud.inputs()).operation == "update"
    assert (sandbox.group().status, sandbox.group().nodes) == ("ready", nodes)


def test_a_failed_create_that_heals_is_kept_after_a_refresh(resource, sandbox, cloud):
    sandbox.fail_next("create", "out_of_stock")
    resource.up(cloud.inputs(), fails=True)
    first = resource.id
    sandbox.scaleway.set_health(first, "ready")

    resource.refresh()
    resource.up(cloud.inputs())

    assert sandbox.group().id == resource.id == first


def test_a_locked_pool_is_blocked(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.scaleway.set_health(resource.id, "locked")

    assert resource.refresh().outputs["status"] == "BLOCKED"
    assert_mentions(resource.destroy(fails=True).problems, "locked")


def test_a_refresh_drops_the_pool_of_a_cluster_that_is_being_deleted(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.scaleway.put_cluster(status="deleting")

    assert resource.refresh().operation == "delete"


def test_a_pool_that_cannot_get_its_machines_can_be_shrunk(resource, engine, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=2))
    sandbox.hold_next("update")
    resource.up(cloud.inputs(desiredSize=9), timeouts={"update": 1}, fails=True)
    sandbox.clear_log()

    with engine.when(sandbox.writes, sandbox.release):
        resource.up(cloud.inputs(desiredSize=3), timeouts={"update": 20})

    assert sandbox.group().size == 3
