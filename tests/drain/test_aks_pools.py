"""What is particular to AKS in a drain: its tokens, its System pools, Spot's taint, and `deleteMachines`."""

import pytest

from drain.stage import SOON, assert_moved, assert_still_serving, assert_untouched, load
from support import sandbox_aks as seeded
from support.checks import assert_mentions, assert_settled

pytestmark = pytest.mark.clouds("aks")

SYSTEM = {"mode": "System"}


@pytest.fixture
def old(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=4))
    return load(cluster, sandbox)


def puts(sandbox):
    return sandbox.requests("CreateAgentPool") + sandbox.requests("UpdateAgentPool")


@pytest.mark.parametrize("entra", [False, True], ids=["local accounts", "Entra ID"])
def test_the_cluster_is_reached_without_kubelogin(resource, environment, home, cluster, sandbox, cloud, old, entra):
    sandbox.aks.put_cluster(entra=entra)
    environment["PATH"] = str(home)

    resource.up(cloud.inputs(desiredSize=4, **cloud.replacement))

    assert any(seeded.KUBERNETES_AUDIENCE in request.body for request in sandbox.requests("AzureToken")) == entra
    assert cluster.lowest_ready() == {"web": 3}
    assert_moved(cluster, sandbox, old)


def test_the_last_system_pool_is_refused_before_it_is_drained_and_can_be_replaced(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs(SYSTEM))
    old = load(cluster, sandbox)
    cloud.create_outside(sandbox, "other")
    cluster.settle()

    assert_mentions(resource.destroy(fails=True).problems, "last System pool", "mode System", "ABANDON")
    assert_untouched(cluster, sandbox)

    resource.up(cloud.inputs(SYSTEM, **cloud.replacement))
    assert cluster.lowest_ready() == {"web": 3}
    assert_moved(cluster, sandbox, old)


def test_a_destroy_beside_a_system_pool_that_takes_no_pods_needs_force(
    resource, environment, cluster, sandbox, cloud, old
):
    system = cloud.create_outside(sandbox, "core", **SYSTEM, nodeTaints=["CriticalAddonsOnly=true:NoSchedule"])
    cluster.settle()

    assert_mentions(resource.destroy(fails=True).problems, "NODEGROUP_DRAIN_FORCE")
    assert cluster.evictions(status=None) == []

    environment["NODEGROUP_DRAIN_FORCE"] = "true"
    resource.destroy()
    assert [group.id for group in sandbox.groups()] == [system.id]


def test_the_taint_of_a_spot_successor_is_foreseen(resource, cluster, sandbox, cloud, old):
    preview = resource.preview(cloud.inputs(desiredSize=4, capacityType="SPOT", drain=SOON))

    assert_mentions(preview.warnings, "will not fit", "kubernetes.azure.com/scalesetpriority")


@pytest.mark.parametrize("has_pods", [True, False], ids=["pods are given up", "pods have moved"])
def test_the_delete_ignores_budgets_only_for_pods_that_are_given_up(resource, sandbox, cloud, old, has_pods):
    if has_pods:
        resource.destroy()
    else:
        resource.up(cloud.inputs(desiredSize=4, **cloud.replacement))

    [delete] = sandbox.requests("DeleteAgentPool")
    assert ("ignore-pod-disruption-budget=true" in delete.query) == has_pods


def test_a_lost_answer_removes_one_machine_only(resource, cluster, sandbox, cloud, old):
    sandbox.set_durations(termination=1.5)
    sandbox.fault("lost_answer", "DeleteMachines")

    resource.up(cloud.inputs(desiredSize=3))

    [request], [removed] = sandbox.requests("DeleteMachines"), sandbox.events("node_removed")
    assert (request.json(), sandbox.group().size) == ({"machineNames": [removed.subject]}, 3)
    assert cluster.lowest_ready()["web"] >= 3
    assert_settled(resource, cloud.inputs(desiredSize=3))


@pytest.mark.parametrize(
    ("call", "action"), [("DeleteMachines", "deleteMachines/action"), ("ListMachines", "machines/read")]
)
def test_a_role_that_may_not_remove_machines_moves_no_pod(resource, cluster, sandbox, cloud, old, call, action):
    sandbox.aks.put_credentials(denied=[call])

    assert_mentions(resource.up(cloud.inputs(desiredSize=2), fails=True).problems, action)
    assert_untouched(cluster, sandbox)


def test_a_pool_that_keeps_stopped_machines_is_not_shrunk_by_choosing_them(resource, cluster, sandbox, cloud):
    block = {"scaleDownMode": "Deallocate"}
    resource.up(cloud.inputs(block, desiredSize=4))
    load(cluster, sandbox)
    sandbox.clear_log()

    assert_mentions(resource.up(cloud.inputs(block, desiredSize=2), fails=True).problems, "Deallocate", "drain.mode")
    assert_untouched(cluster, sandbox)


def test_a_pool_that_failed_to_reach_zero_is_drained_before_its_delete(resource, cluster, sandbox, cloud, old):
    cloud.create_outside(sandbox, "other")
    sandbox.fail_next("update", "PodDrainFailure", "a budget is in the way")
    resource.up(cloud.inputs(desiredSize=0, drain={"mode": "CLOUD"}), fails=True)
    assert (sandbox.group(old.id).raw["properties"]["count"], sandbox.group(old.id).nodes) == (0, old.nodes)
    resource.state.current.inputs.pop("drain", None)

    resource.destroy()

    assert cluster.lowest_ready() == {"web": 3}
    assert_moved(cluster, sandbox, old)


def test_a_removal_that_fails_gives_the_nodes_back_and_the_next_run_ends_it(resource, cluster, sandbox, cloud, old):
    with resource.engine.when(
        cluster.evictions, lambda: sandbox.fail_next("update", "InternalOperationError", "it broke")
    ):
        run = resource.up(cloud.inputs(desiredSize=2), fails=True)

    assert_mentions(run.problems, "removing drained machines", "it broke")
    assert_still_serving(cluster, sandbox, old)
    resource.up(cloud.inputs(desiredSize=2))
    assert (sandbox.group().status, len(sandbox.group().nodes)) == ("Succeeded", 2)
    assert cluster.lowest_ready()["web"] >= 3


@pytest.mark.parametrize("shortage", ["quota", "allocation"])
def test_an_autoscaled_successor_goes_on_with_what_azure_gives(resource, cluster, sandbox, cloud, shortage):
    resource.up(cloud.inputs(minSize=4, maxSize=6))
    old = load(cluster, sandbox)
    sandbox.aks.put_cluster(shortage=shortage)
    sandbox.set_quota(6)
    changed = cloud.inputs(minSize=4, maxSize=6, **cloud.replacement)

    assert_mentions(resource.up(changed).log, "in batches", shortage)

    pool = sandbox.group()
    assert (pool.status, pool.raw["properties"]["enableAutoScaling"], pool.min, len(pool.nodes)) == (
        "Succeeded",
        True,
        4,
        4,
    )
    assert cluster.lowest_ready()["web"] >= 3
    assert_moved(cluster, sandbox, old)
    assert_settled(resource, changed)


def test_batches_under_a_quota_take_one_put_each(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=8))
    old = load(cluster, sandbox)
    sandbox.aks.enforce_rate_limits()
    sandbox.set_quota(9)

    resource.up(cloud.inputs(desiredSize=8, **cloud.replacement))

    first_batch = sandbox.requests("DeleteMachines")[0].time
    assert [put.status for put in puts(sandbox) if put.time > first_batch] == [200] * 7
    assert 429 not in {request.status for request in sandbox.requests()}
    assert_moved(cluster, sandbox, old)
