"""Every write is a PUT of the whole pool, which shows its goal before it has reached it."""

import json

import pytest

from support import sandbox_aks as seeded
from support.checks import assert_mentions, assert_refused_unless_the_run_mends_it, assert_settled

SPOT_KEY = "kubernetes.azure.com/scalesetpriority"
SPOT_TAINT = {"key": SPOT_KEY, "value": "spot", "effect": "NoSchedule"}
TAINT = {"key": "tier", "value": "web", "effect": "NoSchedule"}


def sent(sandbox):
    return [request.json()["properties"] for request in sandbox.requests("UpdateAgentPool")]


def test_a_create_does_not_overwrite_a_pool_that_the_cluster_does_not_show_yet(resource, sandbox, cloud):
    without_pools = {"location": seeded.LOCATION, "properties": {"provisioningState": "Succeeded"}}
    theirs = cloud.create_outside(sandbox, "web", count=5)
    sandbox.respond("GetManagedCluster", 200, json.dumps(without_pools), times=None)

    run = resource.up(cloud.inputs(name="web"), fails=True)

    assert_mentions(run.problems, "already exists", "pulumi import")
    assert [write.status for write in sandbox.writes()] == [412]
    assert sandbox.groups() == [theirs]


def test_a_pool_that_the_cluster_does_not_show_is_not_taken_for_gone(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    without_pools = {"location": seeded.LOCATION, "properties": {"provisioningState": "Succeeded"}}
    sandbox.respond("GetManagedCluster", 200, json.dumps(without_pools), times=None)

    resource.refresh()

    assert resource.id == sandbox.group().id


def test_an_update_keeps_what_it_does_not_change_and_sends_no_output(resource, sandbox, cloud):
    model = cloud.create_outside(sandbox, "model", kubeletConfig={"podMaxPids": 99}, tags={"a": "b"})
    program = resource.import_(model.id).inputs

    resource.up(program | {"labels": {"tier": "web"}})

    outputs = {"provisioningState", "currentOrchestratorVersion", "nodeImageVersion"}
    kept = {key: value for key, value in model.raw["properties"].items() if key not in outputs}
    assert sent(sandbox) == [kept | {"nodeLabels": {"tier": "web"}}]


def test_a_field_that_is_newer_than_the_provider_is_sent_back_and_carried(resource, sandbox, cloud):
    model = cloud.create_outside(sandbox, "model").raw["properties"]
    newer = {"warpDrive": {"speed": 9}, "upgradeSettings": model["upgradeSettings"] | {"maxBlockedNodes": "2"}}
    program = resource.import_(sandbox.aks.put_recorded_pool({"name": "new", "properties": model | newer})).inputs

    preview = resource.preview(program | cloud.replacement)
    sandbox.fault("forbidden", "UpdateAgentPool")
    resource.up(program | {"upgrade": {"maxSurge": 2}}, fails=True)

    assert_mentions(preview.log, "is given these settings", "warpDrive", "upgradeSettings.maxBlockedNodes")
    [put] = sent(sandbox)
    assert (put["warpDrive"], put["upgradeSettings"]["maxBlockedNodes"]) == ({"speed": 9}, "2")


def test_a_put_names_the_tag_of_the_pool_that_it_was_built_on(resource, sandbox, cloud):
    sandbox.aks.put_cluster(etags=True)
    resource.up(cloud.inputs())
    tag = sandbox.group().raw["properties"]["eTag"]
    sandbox.respond("UpdateAgentPool", 412, json.dumps({"code": "PreconditionFailed", "message": "stale"}))

    resource.up(cloud.inputs(labels={"tier": "web"}))

    puts = sandbox.requests("UpdateAgentPool")
    assert [(put.status, put.headers["if-match"]) for put in puts] == [(412, tag), (200, tag)]


@pytest.mark.parametrize("declared", [False, True], ids=["left out", "declared"])
def test_spots_own_label_and_taint_stay_and_are_no_diff(resource, sandbox, cloud, declared):
    def inputs(labels, taints):
        own_labels, own_taints = ({SPOT_KEY: "spot"}, [SPOT_TAINT]) if declared else ({}, [])
        return cloud.inputs(capacityType="SPOT", labels=labels | own_labels, taints=taints + own_taints)

    for labels, taints in [({"tier": "web"}, []), ({}, [TAINT]), ({}, [])]:
        resource.up(inputs(labels, taints))

        pool = sandbox.group()
        assert cloud.own_labels(pool) == labels | {SPOT_KEY: "spot"}
        assert sorted(pool.taints, key=str) == [SPOT_TAINT, *taints]
        assert_settled(resource, inputs(labels, taints))
    assert resource.outputs["aks"]["effectiveTaints"] == [SPOT_TAINT]


@pytest.mark.parametrize(
    ("inputs", "limits"),
    [
        ({}, {"maxSurge": "10%", "maxUnavailable": "0"}),
        ({"upgrade": {"maxSurge": 0}}, {"maxSurge": "0", "maxUnavailable": "1"}),
        ({"upgrade": {"maxUnavailable": 2}}, {"maxSurge": "0", "maxUnavailable": "2"}),
        ({"upgrade": {"maxSurge": 3, "maxUnavailable": 2}}, {"maxSurge": "3", "maxUnavailable": "0"}),
        ({"upgrade": {"maxSurge": 3}, "capacityType": "SPOT"}, None),
    ],
    ids=str,
)
def test_the_limits_of_a_roll_become_a_pair_that_aks_takes(resource, sandbox, cloud, inputs, limits):
    resource.up(cloud.inputs(**inputs))

    assert sandbox.requests("CreateAgentPool")[0].json()["properties"].get("upgradeSettings") == limits
    assert_settled(resource, cloud.inputs(**inputs))


def test_a_size_under_the_autoscaler_is_set_with_that_off(resource, sandbox, cloud):
    resource.up(cloud.inputs(minSize=1, maxSize=5))
    grown = cloud.inputs(minSize=1, desiredSize=4, maxSize=6)

    resource.up(grown)

    sizes = [(put["enableAutoScaling"], put["count"], put.get("maxCount")) for put in sent(sandbox)]
    assert sizes == [(False, 4, None), (True, 4, 6)]
    assert len(sandbox.group().nodes) == 4
    assert_settled(resource, grown)


@pytest.mark.parametrize("blow", ["cancel", "kill"])
def test_the_autoscaler_is_switched_on_again_after_a_stop_in_between(resource, engine, sandbox, cloud, blow):
    resource.up(cloud.inputs(minSize=1, maxSize=5))
    grown = cloud.inputs(minSize=1, desiredSize=4, maxSize=5)
    sandbox.hold_next("update")
    with engine.when(lambda: sandbox.group().size == 4, getattr(engine, blow)):
        resource.up(grown, fails=True)
    sandbox.release()

    resource.up(grown)

    pool = sandbox.group()
    assert (pool.raw["properties"]["enableAutoScaling"], pool.min, len(pool.nodes), pool.max) == (True, 1, 4, 5)
    assert_settled(resource, grown)


@pytest.mark.parametrize("refreshes", [False, True], ids=["at once", "after a refresh"])
@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("update", {"labels": {"tier": "web"}}),
        ("update", {"desiredSize": 4}),
        ("roll", {"block": {"osSku": "AzureLinux"}}),
    ],
    ids=["label", "size", "image"],
)
def test_a_change_that_the_pool_shows_after_it_failed_is_sent_again(resource, sandbox, cloud, kind, change, refreshes):
    resource.up(cloud.inputs())
    sandbox.fail_next(kind, "InternalOperationError", "it broke")
    assert_mentions(resource.up(cloud.inputs(**change), fails=True).problems, "it broke")
    if refreshes:
        resource.refresh()

    assert_mentions(resource.preview(cloud.inputs(**change)).warnings, "resumes it")
    resource.up(cloud.inputs(**change))

    first, second = sent(sandbox)
    assert (second, sandbox.group().status) == (first, "Succeeded")
    assert_settled(resource, cloud.inputs(**change))


def test_a_change_that_fails_after_its_run_was_killed_is_sent_again(resource, engine, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.hold_next("update")
    sandbox.fail_next("update", "InternalOperationError")
    with engine.when(lambda: sandbox.group().size == 4, engine.kill):
        resource.up(cloud.inputs(desiredSize=4), fails=True)
    sandbox.release()
    sandbox.wait_until(lambda: sandbox.group().status == "Failed")

    resource.up(cloud.inputs(desiredSize=4))

    assert (sandbox.group().status, len(sandbox.group().nodes)) == ("Succeeded", 4)


def test_no_put_is_spent_while_the_cluster_is_busy(resource, engine, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.aks.put_cluster(state="Upgrading")
    sandbox.clear_log()

    with engine.when(
        lambda: len(sandbox.requests("GetManagedCluster")) > 3, lambda: sandbox.aks.put_cluster(state="Succeeded")
    ):
        run = resource.up(cloud.inputs(labels={"tier": "web"}))

    assert_mentions("\n".join(run.progress), "the cluster is Upgrading")
    assert [write.status for write in sandbox.writes()] == [200]


def test_a_role_that_may_not_read_operations_goes_by_the_pool(resource, sandbox, cloud):
    sandbox.aks.put_credentials(denied=["GetOperationStatus"])
    sandbox.set_durations(create=0)
    resource.up(cloud.inputs())
    sandbox.fail_next("update", "InternalOperationError", "it broke")

    assert_mentions(resource.up(cloud.inputs(labels={"tier": "web"}), fails=True).problems, "it broke")
    resource.destroy()

    assert {request.status for request in sandbox.requests("GetOperationStatus")} == {403}
    assert sandbox.groups() == []


def test_a_create_that_loses_the_race_for_its_network_is_tried_again(resource, sandbox, cloud):
    sandbox.fail_next("create", "SetVNetOwnershipFailed")

    resource.up(cloud.inputs())

    assert (len(sandbox.requests("CreateAgentPool")), sandbox.group().status) == (2, "Succeeded")


def test_a_count_that_lags_behind_the_autoscaler_takes_no_node_when_that_is_switched_off(resource, sandbox, cloud):
    resource.up(cloud.inputs(minSize=1, maxSize=5))
    lagging = sandbox.group().raw["properties"] | {"name": sandbox.group().name}
    sandbox.autoscale(resource.id, 3)
    cluster = {"properties": {"provisioningState": "Succeeded", "agentPoolProfiles": [lagging]}}
    sandbox.respond("GetManagedCluster", 200, json.dumps(cluster), times=None)
    sandbox.fault("forbidden", "UpdateAgentPool")

    resource.up(cloud.inputs(desiredSize=1), fails=True)

    assert [(put["enableAutoScaling"], put["count"]) for put in sent(sandbox)] == [(False, 3)]


def test_a_stopped_pool_is_blocked_and_takes_no_change(resource, sandbox, cloud):
    model = cloud.create_outside(sandbox, "model", count=0).raw["properties"]
    stopped = {"name": "stopped", "properties": model | {"powerState": {"code": "Stopped"}}}
    run = resource.import_(sandbox.aks.put_recorded_pool(stopped))

    assert (resource.outputs["status"], "is stopped" in run.warnings) == ("BLOCKED", True)
    assert_refused_unless_the_run_mends_it(resource, sandbox, run.inputs | {"desiredSize": 2}, "stopped")
