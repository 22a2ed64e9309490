"""What cannot end well is refused before anything is created or rolled, through the real CLI."""

import pytest

from drain.stage import THREE_NODES, assert_moved, assert_untouched, load, on_eks, said
from support.checks import assert_mentions
from support.clouds.gke import Gke
from support.environment import refusing_address


def preview_text(stack):
    """A preview may refuse or warn, but must say what it found."""
    with stack.start("preview") as command:
        outcome = command.wait()
    return said(outcome, "warning") + said(outcome, "error")


@on_eks
def test_a_fixed_name_is_refused_in_the_preview(stack, cluster, sandbox, cloud):
    stack.declare(cloud.inputs(name="web"))
    stack.up()
    load(cluster, sandbox)
    stack.declare(cloud.inputs(name="web", **cloud.replacement))

    assert_mentions(stack.preview(fails=True).output, "name", "replaceStrategy", "DELETE_FIRST")
    stack.up(fails=True)

    assert_untouched(cluster, sandbox)


@on_eks
def test_a_budget_that_never_allows_and_a_pod_without_a_controller_are_named(stack, cluster, sandbox, cloud):
    stack.declare(cloud.inputs(**THREE_NODES))
    stack.up()
    cluster.workloads.stateful_set("ledger", 2, min_available=2)
    cluster.workloads.stateful_set("vault", 2)
    cluster.workloads.budget("vault-budget", "vault", maxUnavailable=0)
    cluster.workloads.pod("handmade")
    cluster.settle()
    stack.declare(cloud.inputs(**THREE_NODES, **cloud.replacement))
    culprits = ("ledger-budget", "vault-budget", "handmade")

    assert_mentions(preview_text(stack), *culprits)
    assert_mentions(said(stack.up(fails=True), "error"), *culprits)

    assert_untouched(cluster, sandbox)


@pytest.mark.clouds(where=lambda cloud: cloud.roll)
def test_a_roll_against_a_budget_that_never_allows_needs_force(stack, cluster, sandbox, cloud):
    before, after = (each | {"name": "exact"} for each in cloud.roll)
    with cloud.before_cluster_upgrade(sandbox):
        stack.declare(cloud.inputs(**before))
        stack.up()
    cluster.workloads.deployment("ledger", 1, min_available=1)
    cluster.settle()
    old = sandbox.group()
    stack.declare(cloud.inputs(**after))

    way_out, inputs, operation = "upgrade.force", after | {"upgrade": {"force": True}}, "update"
    if way_out in cloud.unsupported:
        way_out, inputs, operation = "upgrade.strategy", cloud.roll[1] | {"upgrade": {"strategy": "REPLACE"}}, "replace"

    assert_mentions(preview_text(stack), "ledger-budget")
    assert_mentions(said(stack.up(fails=True), "error"), "ledger-budget", way_out)
    assert_untouched(cluster, sandbox)

    stack.declare(cloud.inputs(**inputs))
    assert stack.up().operations == {"workers": operation}
    assert not set(sandbox.group().nodes) & set(old.nodes)


@on_eks
def test_an_endpoint_out_of_reach_stops_a_replacement_until_the_mode_is_set(stack, cluster, sandbox, cloud):
    stack.declare(cloud.inputs())
    stack.up()
    old = load(cluster, sandbox)
    cluster.kubelets.advertise(endpoint=f"https://{refusing_address()}")
    stack.declare(cloud.inputs(**cloud.replacement))

    assert_mentions(said(stack.preview(), "warning"), "Kubernetes")
    assert_mentions(said(stack.up(fails=True), "error"), "drain.mode")
    assert_untouched(cluster, sandbox)

    stack.declare(cloud.inputs(drain={"mode": "CLOUD"}, **cloud.replacement))
    stack.up()
    assert_moved(cluster, sandbox, old)


@on_eks
def test_a_destroy_can_be_finished_with_the_endpoint_out_of_reach(stack, cluster, sandbox, cloud, environment):
    stack.declare(cloud.inputs())
    stack.up()
    load(cluster, sandbox)
    cluster.kubelets.advertise(endpoint=f"https://{refusing_address()}")

    # A destroy runs no program, so only the variable can help.
    assert_mentions(said(stack.destroy(fails=True), "error"), "NODEGROUP_DRAIN_MODE")
    environment["NODEGROUP_DRAIN_MODE"] = "CLOUD"
    stack.destroy()

    assert sandbox.groups() == []
    assert stack.resources() == []


@on_eks
def test_a_move_to_another_cloud_is_refused_if_the_old_group_cannot_be_drained(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs())
    cloud.create_outside(sandbox, "other")
    cluster.workloads.pod("handmade")
    cluster.settle()

    assert_mentions(resource.up(Gke().inputs(), fails=True).problems, "handmade", "Nothing was created")

    assert_untouched(cluster, sandbox)
