"""Which changes share a request, in what order they go, and how operations are waited for."""

import json

import pytest

from support import sandbox_gke as seeded
from support.checks import assert_mentions, assert_settled
from support.resource import Resource


def update(resource, sandbox, inputs):
    """The fields of each request that the update made."""
    sandbox.clear_log()
    resource.up(inputs)
    bodies = [set(write.json()) for write in sandbox.writes()]
    assert_settled(resource, inputs)
    return bodies


def test_the_machine_and_its_disk_roll_once(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    changed = cloud.inputs({"nodeConfig": {"diskType": "pd-ssd"}}, instanceTypes=["e2-standard-4"], diskSizeGb=50)

    assert update(resource, sandbox, changed) == [{"machineType", "diskType", "diskSizeGb"}]


def test_the_kubelet_and_linux_roll_once_and_are_sent_whole(resource, sandbox, cloud):
    resource.up(cloud.inputs({"nodeConfig": {"kubeletConfig": {"cpuCfsQuota": False}}}))
    kubelet = {"cpuCfsQuota": False, "podPidsLimit": 2048}
    changed = cloud.inputs({"nodeConfig": {"kubeletConfig": kubelet, "linuxNodeConfig": {"timeZone": "UTC"}}})

    assert update(resource, sandbox, changed) == [{"kubeletConfig", "linuxNodeConfig"}]
    assert sandbox.group().raw["config"]["kubeletConfig"]["cpuCfsQuota"] is False


def test_zones_go_alone_and_upgrade_settings_before_the_roll(resource, sandbox, cloud):
    resource.up(cloud.inputs(maxSize=9))
    block = {"nodeLocations": [seeded.ZONE, "us-central1-b"]}
    changed = cloud.inputs(block, maxSize=9, labels={"tier": "web"}, upgrade={"maxSurge": 3}, diskSizeGb=50)

    assert update(resource, sandbox, changed) == [{"locations"}, {"upgradeSettings"}, {"labels"}, {"diskSizeGb"}]
    assert sandbox.gke.outdated_nodes(resource.id) == []


def test_a_default_disk_follows_the_machine_type(resource, sandbox, cloud):
    resource.up(cloud.inputs())

    resource.up(cloud.inputs(instanceTypes=["n4-standard-4"]))

    assert sandbox.group().raw["config"]["diskType"] == "hyperdisk-balanced"


def test_a_part_that_is_removed_from_a_list_item_is_sent(resource, sandbox, cloud):
    def mirrored(**host):
        registry = {"server": "registry.internal", "hosts": [{"host": "mirror.internal", **host}]}
        return cloud.inputs({"nodeConfig": {"containerdConfig": {"registryHosts": [registry]}}})

    resource.up(mirrored(dialTimeout="5s"))

    assert update(resource, sandbox, mirrored()) == [{"containerdConfig"}]
    assert "dialTimeout" not in json.dumps(sandbox.group().raw)


def test_a_lowered_version_warns_and_rolls(resource, sandbox, cloud):
    resource.up(cloud.inputs(version="1.34"))

    assert_mentions(resource.up(cloud.inputs(version="1.33")).warnings, "back", seeded.VERSION)

    assert sandbox.group().version == seeded.OLDER_VERSION


def test_a_roll_reports_its_nodes(resource, engine, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=3))
    sandbox.clear_log()
    sandbox.hold_next("roll")

    with engine.when(lambda: len(sandbox.requests("ListOperations")) > 2, sandbox.release):
        run = resource.up(cloud.inputs(desiredSize=3, diskSizeGb=50))

    assert_mentions("\n".join(run.progress), "of 3 nodes done")


def test_a_busy_cluster_is_waited_for_and_says_what_for(resource, engine, sandbox, cloud):
    operation = sandbox.gke.start_operation(kind="UPGRADE_MASTER")

    with engine.when(lambda: len(sandbox.writes()) > 1, sandbox.gke.finish_operations):
        run = resource.up(cloud.inputs())

    assert_mentions("\n".join(run.progress), "UPGRADE_MASTER", operation)
    assert resource.id == sandbox.group().id


def test_a_precondition_that_waiting_will_not_cure_fails_at_once(resource, sandbox, cloud):
    error = {"code": 400, "status": "FAILED_PRECONDITION", "message": "Billing is disabled."}
    sandbox.respond("CreateNodePool", 400, json.dumps({"error": error}), times=None)

    assert_mentions(resource.up(cloud.inputs(), fails=True).problems, "Billing is disabled")
    assert len(sandbox.writes()) == 1


def test_computes_403_for_its_rate_limit_is_tried_again(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    error = {"code": 403, "message": "Quota exceeded.", "errors": [{"reason": "rateLimitExceeded"}]}
    sandbox.respond("ListInstanceGroupManagers", 403, json.dumps({"error": error}))

    assert resource.refresh().outputs["currentSize"] == 2
    assert 403 in [request.status for request in sandbox.requests()]


def test_twelve_pools_get_through_a_quota_of_five_and_share_their_reads(engine, sandbox, cloud):
    resources = [Resource(engine, f"workers-{number}") for number in range(12)]
    sandbox.set_durations(create=1)

    engine.together(*(lambda each=each: each.up(cloud.inputs()) for each in resources))
    assert {group.id for group in sandbox.groups()} == {each.id for each in resources}
    assert 429 in [write.status for write in sandbox.writes()]

    sandbox.clear_log()
    engine.together(*(each.refresh for each in resources))
    reads = sorted(request.operation for request in sandbox.requests())
    assert reads == ["GetCluster", "ListInstanceGroupManagers", "ListNodePools"]


@pytest.mark.parametrize("status", ["ERROR", "RUNNING_WITH_ERROR"])
def test_a_pool_in_error_that_has_nodes_is_degraded_and_kept(resource, sandbox, cloud, status):
    resource.up(cloud.inputs())
    sandbox.gke.set_status(resource.id, status, "GCE_STOCKOUT", "the zone is out of machines")

    assert resource.refresh().outputs["status"] == "DEGRADED"
    assert resource.preview(cloud.inputs()).operation == "same"


def test_an_update_that_a_pool_in_error_refuses_fails_with_the_way_out(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.gke.set_status(resource.id, "ERROR", "GCE_STOCKOUT", "the zone is out of machines")

    run = resource.up(cloud.inputs(labels={"tier": "web"}), fails=True)

    assert_mentions(run.problems, "out of machines", "--replace")


@pytest.mark.parametrize("changed", [{"version": "1.34"}, {"diskSizeGb": 50}], ids=str)
def test_a_failed_roll_is_repeated_after_a_refresh_whatever_the_pool_shows(resource, sandbox, cloud, changed):
    declared = cloud.inputs(version="1.33")
    resource.up(declared)
    nodes = sandbox.group().nodes
    sandbox.fail_next("roll", cloud.roll_failure)
    resource.up(declared | changed, fails=True)
    resource.refresh()

    assert_mentions(resource.up(declared | changed).log, "rolls the nodes")

    assert set(sandbox.group().nodes).isdisjoint(nodes)
    assert_settled(resource, declared | changed)


def test_a_refresh_drops_the_pool_of_a_cluster_that_is_being_torn_down(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.gke.put_cluster(status="STOPPING")

    assert resource.refresh().operation == "delete"


def test_a_delete_ends_when_the_cluster_that_is_being_torn_down_has_gone(resource, engine, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.gke.put_cluster(status="STOPPING")
    sandbox.clear_log()

    with engine.when(lambda: len(sandbox.requests()) > 5, sandbox.gke.delete_cluster):
        resource.destroy()

    assert resource.state.current is None
