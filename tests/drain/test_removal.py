"""A removal drains while the pods have somewhere to go, and a destroy does not wait for what cannot happen."""

import pytest

from drain.stage import RESPECT_BUDGETS, SOON, after, assert_moved, assert_names_a_way_out, load, on_eks, said
from support.checks import assert_mentions
from support.program import Declared, Program
from support.resource import Resource
from support.workloads import needing


@pytest.fixture
def block(cloud):
    """With this, GKE's own delete would wait for CoreDNS's budget."""
    return RESPECT_BUDGETS if cloud.name == "gke" else None


def run_core_dns(cluster):
    cluster.wait_for_nodes()
    cluster.workloads.deployment("coredns", 2)
    cluster.workloads.budget("coredns", "coredns", maxUnavailable=1)
    cluster.settle()


def assert_destroyed_with_a_warning(stack, sandbox):
    assert_mentions(said(stack.destroy(), "warning"), "unevicted")
    assert sandbox.groups() == []
    assert stack.resources() == []


def test_destroy_of_the_only_group(stack, cluster, sandbox, cloud, block):
    stack.declare(cloud.inputs(block))
    stack.up()
    run_core_dns(cluster)

    assert_destroyed_with_a_warning(stack, sandbox)


@pytest.mark.clouds("eks", "gke", "aks")
def test_destroy_of_all_groups_in_parallel(stack, cluster, sandbox, cloud, block):
    stack.write(Program({name: Declared(cloud.inputs(block)) for name in ("first", "second", "third")}))
    stack.up()
    run_core_dns(cluster)

    assert_destroyed_with_a_warning(stack, sandbox)


@pytest.mark.clouds("eks", "gke", "aks")
@pytest.mark.parametrize("failed", ["create", "drain"])
def test_destroy_after_a_failed_replacement(stack, cluster, sandbox, cloud, block, failed):
    stack.declare(cloud.inputs(block))
    stack.up()
    run_core_dns(cluster)
    changed = cloud.inputs(block, drain={"timeout": "2s"}, **cloud.replacement)
    if failed == "create":
        # It fails only after the run has ended, which would otherwise have deleted it.
        sandbox.hold_next("create")
        sandbox.fail_next("create", cloud.create_failure)
        stack.declare(changed, {"customTimeouts": {"create": "4s"}})
    else:
        cluster.kubelets.hold_pods()
        stack.declare(changed)
    stack.up(fails=True)
    sandbox.release()
    assert len(sandbox.groups()) == 2

    assert_destroyed_with_a_warning(stack, sandbox)


@on_eks
def test_the_only_gpu_group_is_not_removed_under_gpu_pods(stack, cluster, sandbox, cloud, environment):
    general = {"general": Declared(cloud.inputs(minSize=1, maxSize=10))}
    stack.write(Program(general | {"gpu": Declared(cloud.inputs(instanceTypes=["g4dn.xlarge"], drain=SOON))}))
    stack.up()
    cluster.workloads.deployment("training", 2, **needing(gpu="1"))
    cluster.settle()
    stack.write(Program(general))

    error = said(stack.up(fails=True), "error")

    assert any(pod in error for pod in cluster.workloads.placement()), error
    assert_names_a_way_out(error)
    assert len(sandbox.groups()) == 2
    assert cluster.lowest_ready() == {"training": 2}
    assert cluster.marks() == {}

    environment["NODEGROUP_DRAIN_FORCE"] = "true"
    stack.up()
    assert sandbox.group().name.startswith("general")


def test_a_plain_removal_drains(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs())
    old = load(cluster, sandbox)
    cloud.create_outside(sandbox, "other")
    cluster.settle()

    resource.destroy()

    assert cluster.lowest_ready() == {"web": 3}
    assert_moved(cluster, sandbox, old)


@on_eks
def test_two_groups_that_drain_at_once_never_take_two_pods_of_one_owner(engine, cluster, sandbox, cloud):
    groups = [Resource(engine, name) for name in ("first", "second")]
    for group in groups:
        group.up(cloud.inputs(desiredSize=1))
    cluster.wait_for_nodes()
    cluster.workloads.deployment("web", 4)
    cluster.settle()
    assert len(set(cluster.workloads.placement().values())) == 2
    cloud.create_outside(sandbox, "other")
    cluster.settle()
    cluster.kubelets.set_durations(pod_start=0.4, pod_stop=0.1)

    engine.together(*(group.destroy for group in groups), runs_program=False)

    assert cluster.lowest_ready() == {"web": 3}
    assert sandbox.group().name == "other"


@on_eks
def test_a_drain_ends_when_the_last_other_group_goes(resource, engine, cluster, sandbox, cloud):
    resource.up(cloud.inputs())
    load(cluster, sandbox)
    other = cloud.create_outside(sandbox, "other")
    cluster.settle()
    cluster.kubelets.hold_pods()

    with engine.when(cluster.evictions, lambda: sandbox.delete_group(other.id)):
        run = resource.destroy()

    assert_mentions(run.warnings, "unevicted")
    assert sandbox.groups() == []


@on_eks
@pytest.mark.parametrize("is_new", [True, False], ids=["created in the same run", "there before"])
def test_a_group_at_zero_that_can_grow_is_somewhere_to_go(resource, engine, cluster, sandbox, cloud, is_new):
    resource.up(cloud.inputs())
    old = load(cluster, sandbox)
    other, at_zero = Resource(engine, "other"), cloud.inputs(minSize=0, maxSize=10)
    if not is_new:
        other.up(at_zero)
    cluster.kubelets.set_durations(node_start=2)

    with engine.when(cluster.evictions, lambda: sandbox.autoscale(other.id, 2)), engine.command(runs_program=True):
        other.up(at_zero)
        resource.destroy()

    assert cluster.lowest_ready() == {"web": 3}
    assert_moved(cluster, sandbox, old)


@on_eks
def test_a_group_that_may_get_nodes_is_no_teardown_even_if_no_pod_may_use_them(
    resource, engine, environment, cluster, sandbox, cloud
):
    resource.up(cloud.inputs(drain=SOON))
    load(cluster, sandbox)
    taints = [{"key": "gpu", "effect": "NoSchedule"}]
    Resource(engine, "other").up(cloud.inputs(minSize=0, maxSize=10, taints=taints))

    assert_mentions(resource.destroy(fails=True).problems, "web", "NODEGROUP_DRAIN_FORCE")
    assert cluster.evictions(status=None) == []

    environment["NODEGROUP_DRAIN_FORCE"] = "true"
    resource.destroy()
    assert sandbox.group().name.startswith("other")


@pytest.mark.clouds("gke", "aks", "scaleway", "duplo")
def test_a_group_that_is_parked_at_zero_does_not_hold_up_a_destroy(resource, engine, cluster, sandbox, cloud):
    resource.up(cloud.inputs())
    load(cluster, sandbox)
    Resource(engine, "parked").up(cloud.inputs(desiredSize=0))

    assert_mentions(resource.destroy().warnings, "unevicted")


@on_eks
def test_a_parked_group_that_looks_like_one_that_may_grow_is_no_teardown(resource, engine, cluster, sandbox, cloud):
    resource.up(cloud.inputs())
    load(cluster, sandbox)
    # EKS takes no maximum of 0, so this has the bounds of a group that an autoscaler may take to 1.
    Resource(engine, "parked").up(cloud.inputs(desiredSize=0))

    assert_mentions(resource.destroy(fails=True).problems, "NODEGROUP_DRAIN_FORCE")
    assert cluster.lowest_ready() == {"web": 4}


@on_eks
def test_an_empty_last_group_is_closed_to_the_pods_of_another_drain(engine, cluster, sandbox, cloud):
    loaded, empty = Resource(engine, "loaded"), Resource(engine, "empty")
    loaded.up(cloud.inputs())
    load(cluster, sandbox)
    empty.up(cloud.inputs())
    nodes = set(sandbox.group(empty.id).nodes)
    Resource(engine, "spare").up(cloud.inputs(minSize=0, desiredSize=0, maxSize=5))
    cluster.wait_for_nodes()
    sandbox.set_durations(delete=60)
    cordoned = set()

    def look():
        cordoned.update(cluster.cordoned())
        engine.cancel()

    with engine.when(lambda: sandbox.requests(cloud.calls.delete), look):
        engine.together(lambda: loaded.destroy(fails=True), lambda: empty.destroy(fails=True))

    assert cordoned >= nodes


@pytest.fixture
def destroy_beside_a_slow_freeze(engine, cluster, sandbox, cloud):
    """Destroys a loaded group while an empty one waits for its cloud, until the sandbox is released."""
    loaded, slow = Resource(engine, "loaded"), Resource(engine, "slow")
    loaded.up(cloud.inputs())
    load(cluster, sandbox)
    slow.up(cloud.inputs())
    cloud.create_outside(sandbox, "other")
    cluster.wait_for_nodes()
    sandbox.hold_next("update")

    def destroy_the_loaded():
        sandbox.wait_until(lambda: sandbox.requests(cloud.calls.update))
        loaded.destroy()

    return lambda: engine.together(slow.destroy, destroy_the_loaded)


@on_eks
def test_no_pod_moves_while_another_group_that_is_going_is_open(engine, cluster, sandbox, destroy_beside_a_slow_freeze):
    going = {node for group in sandbox.groups() if group.name != "other" for node in group.nodes}

    with engine.when(cluster.cordoned, after(2, sandbox.release)):
        destroy_beside_a_slow_freeze()

    first = cluster.evictions()[0]
    cordons = [call for call in cluster.patches("nodes") if "unschedulable" in str(call.body)]
    assert {call.name for call in cordons if call.time < first.time} == going
    assert len(cluster.evictions()) == 4


@on_eks
def test_another_groups_freeze_does_not_use_up_a_drains_time(
    engine, cluster, sandbox, environment, destroy_beside_a_slow_freeze
):
    environment["NODEGROUP_DRAIN_TIMEOUT"] = "30s"

    with engine.when(cluster.evictions, sandbox.release):
        destroy_beside_a_slow_freeze()

    assert cluster.lowest_ready() == {"web": 3}
    assert sandbox.group().name == "other"
