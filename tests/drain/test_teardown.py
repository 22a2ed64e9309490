"""Pods go unevicted only in a plain destroy that leaves the cluster no node, and no way to get one."""

import pytest

from drain.stage import (
    RESPECT_BUDGETS,
    assert_moved,
    assert_names_a_way_out,
    assert_still_serving,
    load,
    on_eks,
    said,
    up_and,
    within,
)
from support.checks import assert_mentions
from support.program import Declared, Program
from support.resource import Resource

# Longer than the two looks on which a teardown is decided.
SLOW_NODE_SECONDS = 4


@pytest.fixture
def blue(stack, cluster, sandbox, cloud):
    """The only group of a stack, loaded."""
    stack.write(Program({"blue": Declared(cloud.inputs())}))
    stack.up()
    return load(cluster, sandbox)


@pytest.fixture
def short_timeout(environment):
    environment["NODEGROUP_DRAIN_TIMEOUT"] = "3s"


def assert_nothing_moved(cluster, sandbox, old):
    assert cluster.lowest_ready() == {"web": 4}
    assert_still_serving(cluster, sandbox, old)


def test_a_removal_waits_for_a_group_that_the_same_run_grows(resource, engine, cluster, sandbox, cloud, old):
    load(cluster, sandbox)
    green = Resource(engine, "green")
    green.up(cloud.inputs(desiredSize=0))
    cluster.kubelets.set_durations(node_start=SLOW_NODE_SECONDS)

    with engine.command(runs_program=True):
        green.up(cloud.inputs(desiredSize=2))
        resource.destroy()

    assert cluster.lowest_ready() == {"web": 3}
    assert_moved(cluster, sandbox, old)


@pytest.mark.usefixtures("short_timeout")
def test_a_rename_to_nodes_that_never_get_ready_fails_each_time(stack, cluster, sandbox, cloud, blue):
    cluster.kubelets.spoil_new_nodes("never_ready")
    stack.write(Program({"green": Declared(cloud.inputs())}))

    stack.up(fails=True)
    stack.up(fails=True)

    assert_nothing_moved(cluster, sandbox, blue)


def test_a_rename_onto_an_explicit_provider_waits_for_the_new_nodes(stack, cluster, sandbox, cloud, blue):
    """The old group's process has no program, and sees just what it would in a destroy."""
    cluster.kubelets.set_durations(node_start=SLOW_NODE_SECONDS)
    stack.write(Program({"green": Declared(cloud.inputs(), {"provider": "own"})}, providers={"own": {}}))

    stack.up()

    assert cluster.lowest_ready() == {"web": 3}
    assert_moved(cluster, sandbox, blue)


def test_a_rename_to_a_group_at_zero_makes_a_node_come_for_pods_that_select_an_architecture(
    stack, cluster, sandbox, cloud
):
    stack.write(Program({"blue": Declared(cloud.inputs())}))
    stack.up()
    blue = sandbox.group()
    cluster.workloads.deployment("web", 4, min_available=3, nodeSelector={"kubernetes.io/arch": "amd64"})
    cluster.settle()
    stack.write(Program({"green": Declared(cloud.inputs(minSize=0, maxSize=10))}))

    outcome = up_and(stack, cluster, cluster.evictions, lambda: sandbox.autoscale(sandbox.groups()[-1].id, 2))

    assert outcome.succeeded, outcome.output
    assert cluster.lowest_ready() == {"web": 3}
    assert_moved(cluster, sandbox, blue)


@pytest.mark.usefixtures("short_timeout")
def test_a_rename_whose_create_fails_keeps_the_old_group_under_continue_on_error(stack, cluster, sandbox, cloud, blue):
    sandbox.fail_next("create", cloud.create_failure)
    stack.write(Program({"green": Declared(cloud.inputs())}))

    stack.up("--continue-on-error", fails=True)

    assert_nothing_moved(cluster, sandbox, blue)


def assert_waits_for(node, resource, environment, cluster, sandbox, old):
    cluster.kubelets.set_ready(node, False)
    cluster.wait_until(lambda: cluster.nodes()[node]["spec"].get("taints"))
    environment["NODEGROUP_DRAIN_TIMEOUT"] = "3s"

    resource.destroy(fails=True)
    assert_nothing_moved(cluster, sandbox, old)

    cluster.kubelets.set_ready(node, True)
    del environment["NODEGROUP_DRAIN_TIMEOUT"]
    resource.destroy()
    assert cluster.lowest_ready() == {"web": 3}


def test_a_staying_node_that_is_not_ready_is_no_teardown(resource, engine, environment, cluster, sandbox, cloud, old):
    load(cluster, sandbox)
    other = Resource(engine, "other")
    other.up(cloud.inputs(desiredSize=1))
    cluster.settle()

    assert_waits_for(sandbox.group(other.id).nodes[0], resource, environment, cluster, sandbox, old)


@on_eks
def test_a_node_of_no_group_counts_too_while_it_is_not_ready(resource, environment, cluster, sandbox, old):
    load(cluster, sandbox)
    node = cluster.kubelets.add_loose_node()
    cluster.wait_until(lambda: node in cluster.nodes())
    cluster.settle()

    assert_waits_for(node, resource, environment, cluster, sandbox, old)


@pytest.mark.usefixtures("short_timeout")
def test_a_group_whose_machines_have_not_joined_is_no_teardown(resource, cluster, sandbox, cloud, old):
    load(cluster, sandbox)
    cluster.kubelets.hold_nodes()
    cloud.create_outside(sandbox, "other")

    resource.destroy(fails=True)

    assert_nothing_moved(cluster, sandbox, old)


@pytest.mark.clouds("eks", "gke", "aks")
def test_an_autoscaler_that_needs_no_group_is_given_a_pod_to_act_on(resource, engine, cluster, sandbox, cloud, old):
    if cloud.name == "eks":
        sandbox.eks.put_cluster(auto_mode=True)
    else:
        getattr(sandbox, cloud.name).put_cluster(auto_provisioning=True)
    load(cluster, sandbox)

    with engine.when(cluster.evictions, cluster.kubelets.add_loose_node):
        resource.destroy()

    assert cluster.lowest_ready() == {"web": 3}
    assert_moved(cluster, sandbox, old)


def test_a_process_that_runs_a_program_needs_force_to_give_pods_up(
    resource, engine, environment, cluster, sandbox, old
):
    load(cluster, sandbox)
    environment["NODEGROUP_DRAIN_TIMEOUT"] = "3s"

    (refused,) = engine.together(lambda: resource.destroy(fails=True))

    assert_mentions(refused.problems, "web", "NODEGROUP_DRAIN_FORCE")
    assert_nothing_moved(cluster, sandbox, old)

    environment |= {"NODEGROUP_DRAIN_FORCE": "true", "NODEGROUP_DRAIN_TIMEOUT": "60s"}
    with within(30):
        engine.together(resource.destroy)
    assert sandbox.groups() == []


@on_eks
@pytest.mark.usefixtures("short_timeout")
def test_a_destroy_that_runs_the_program_is_no_teardown(stack, cluster, sandbox, blue):
    assert_names_a_way_out(said(stack.destroy("--run-program", fails=True), "error"))

    assert_nothing_moved(cluster, sandbox, blue)


def test_a_destroy_through_two_providers_is_prompt(stack, environment, cluster, sandbox, cloud):
    groups = {name: Declared(cloud.inputs(), {"provider": f"{name}-provider"}) for name in ("first", "second")}
    stack.write(Program(groups, providers={f"{name}-provider": {} for name in groups}))
    stack.up()
    cluster.wait_for_nodes()
    cluster.workloads.deployment("web", 4, min_available=3)
    cluster.settle()
    environment["NODEGROUP_DRAIN_TIMEOUT"] = "60s"

    with within(40):
        outcome = stack.destroy()

    assert_mentions(said(outcome, "warning"), "unevicted")
    assert sandbox.groups() == []


@pytest.mark.clouds("gke")
@pytest.mark.parametrize("forced", [False, True], ids=["teardown", "force"])
def test_gkes_wait_for_budgets_is_back_on_after_a_delete_that_it_refused(resource, cluster, sandbox, cloud, forced):
    resource.up(cloud.inputs(RESPECT_BUDGETS, drain={"force": forced}))
    old = load(cluster, sandbox)
    sandbox.fault("forbidden", cloud.calls.delete, times=None)

    resource.destroy(fails=True)

    assert sandbox.requests(cloud.calls.delete)
    sandbox.wait_until(lambda: sandbox.group().status == old.status)
    assert sandbox.group().raw.get("nodeDrainConfig") == old.raw["nodeDrainConfig"]
