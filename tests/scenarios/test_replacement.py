"""A replacement as the cloud sees it: the successor is ready at the live size before the old group goes."""

import pytest

from support.checks import assert_mentions, assert_settled

BOUNDS = {"minSize": 1, "maxSize": 50}
needs_live_size = pytest.mark.clouds(where=lambda cloud: cloud.tells_live_size)


def nodes_before_the_first_delete(sandbox, group_id):
    """How many nodes the group had when the cloud was first told to delete one."""
    delete = next(event for event in sandbox.events("operation_started") if event.subject == "delete")
    return sum(event.group == group_id and event.time <= delete.time for event in sandbox.events("node_added"))


def fail_replacement(resource, sandbox, cloud, **options):
    """Returns the old group as it was before."""
    resource.up(cloud.inputs(**BOUNDS))
    sandbox.autoscale(resource.id, 6)
    old = sandbox.group()
    sandbox.fail_next("create", cloud.create_failure)
    resource.up(cloud.inputs(**BOUNDS, **cloud.replacement), fails=True, **options)
    return old


def test_the_preview_of_a_replacement_says_why_and_writes_nothing(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.clear_log()

    run = resource.preview(cloud.inputs(**cloud.replacement))

    assert run.steps == ["create", "delete"]
    assert_mentions(run.log, "replace", *cloud.replacement)
    assert sandbox.writes() == []


@needs_live_size
@pytest.mark.parametrize("forced", [False, True], ids=["by a diff", "by --replace"])
def test_the_successor_starts_at_the_live_size(resource, sandbox, cloud, forced):
    resource.up(cloud.inputs(**BOUNDS, desiredSize=2))
    old_id = resource.id
    sandbox.autoscale(old_id, 6)
    sandbox.clear_log()
    changed = cloud.inputs(**BOUNDS, desiredSize=2, **({} if forced else cloud.replacement))

    run = resource.up(changed, replace=forced)

    assert run.steps == ["create", "delete"]
    # Under --replace no Diff is called, so the old group cannot be told from the leftover of a killed run.
    assert forced or run.warnings == ""
    assert sandbox.group().id == resource.id != old_id
    assert cloud.sent_sizes(sandbox.requests(cloud.calls.create)[0])["desired"] == 6
    assert nodes_before_the_first_delete(sandbox, resource.id) == 6
    assert_settled(resource, changed)


@needs_live_size
def test_the_successor_stays_within_its_own_bounds(resource, sandbox, cloud):
    resource.up(cloud.inputs(**BOUNDS))
    sandbox.autoscale(resource.id, 12)

    resource.up(cloud.inputs(minSize=1, maxSize=6, **cloud.replacement))

    assert sandbox.group().size == 6


def test_a_fixed_successor_has_its_declared_size(resource, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=6))

    resource.up(cloud.inputs(desiredSize=3, **cloud.replacement))

    assert sandbox.group().size == 3


@needs_live_size
@pytest.mark.parametrize("forced", [False, True], ids=["by a diff", "by --replace"])
def test_the_successor_of_an_imported_group_reaches_its_size_before_it_goes(resource, sandbox, cloud, forced):
    resource.import_(cloud.create_outside(sandbox, "legacy").id)
    resource.up(cloud.inputs(**BOUNDS))
    sandbox.autoscale(resource.id, 40)

    resource.up(cloud.inputs(**BOUNDS, **({} if forced else cloud.replacement)), replace=forced)

    assert sandbox.group().name != "legacy"
    assert nodes_before_the_first_delete(sandbox, resource.id) == 40


@pytest.mark.clouds(where=lambda cloud: cloud.older_version)
@pytest.mark.clouds(where=lambda cloud: cloud.creates_older_groups)
def test_an_unpinned_successor_keeps_its_predecessors_version(resource, sandbox, cloud):
    resource.up(cloud.inputs(version=cloud.older_version))
    resource.up(cloud.inputs())

    resource.up(cloud.inputs(**cloud.replacement))

    assert sandbox.group().version.startswith(cloud.older_version)


def test_a_fixed_name_refuses_a_replacement_with_both_ways_out(resource, sandbox, cloud):
    resource.up(cloud.inputs(name="web"))
    sandbox.clear_log()

    run = resource.preview(cloud.inputs(name="web", **cloud.replacement), fails=True)

    assert_mentions(run.problems, "name", "replaceStrategy", "DELETE_FIRST")
    assert sandbox.writes() == []


def test_a_fixed_name_under_forced_replacement_harms_nothing(resource, sandbox, cloud):
    resource.up(cloud.inputs(name="web"))
    old = sandbox.group()

    run = resource.up(cloud.inputs(name="web"), replace=True, fails=True)

    assert_mentions(run.problems, "name")
    assert sandbox.groups() == [old]
    assert resource.id == old.id


@pytest.mark.parametrize("name", ["web2", None], ids=["another name", "no name"])
def test_giving_up_the_fixed_name_lets_the_successor_come_first(resource, sandbox, cloud, name):
    resource.up(cloud.inputs(name="web"))

    run = resource.up(cloud.inputs(name=name, **cloud.replacement))

    assert run.steps == ["create", "delete"]
    assert sandbox.group().name != "web"


def test_delete_first_replaces_under_a_fixed_name(resource, sandbox, cloud):
    resource.up(cloud.inputs(name="web"))
    nodes = sandbox.group().nodes
    changed = cloud.inputs(name="web", replaceStrategy="DELETE_FIRST", **cloud.replacement)

    assert resource.up(changed).steps == ["delete", "create"]

    assert sandbox.group().name == "web"
    assert set(sandbox.group().nodes).isdisjoint(nodes)
    assert_settled(resource, changed)


@needs_live_size
def test_delete_first_brings_the_successor_up_at_the_live_size(resource, sandbox, cloud):
    resource.up(cloud.inputs(**BOUNDS))
    sandbox.autoscale(resource.id, 6)

    resource.up(cloud.inputs(**BOUNDS, **cloud.replacement, replaceStrategy="DELETE_FIRST"))

    assert sandbox.group().size == 6


def test_prevent_refuses_a_replacement_and_a_delete_until_it_is_lifted(resource, sandbox, cloud):
    resource.up(cloud.inputs(deletionPolicy="PREVENT"))
    sandbox.clear_log()

    replacement = resource.preview(cloud.inputs(deletionPolicy="PREVENT", **cloud.replacement), fails=True)
    assert_mentions(replacement.problems, "deletionPolicy", "PREVENT")
    assert_mentions(resource.destroy(fails=True).problems, "deletionPolicy", "PREVENT")
    assert sandbox.writes() == []

    resource.up(cloud.inputs())
    resource.destroy()
    assert sandbox.groups() == []


def test_lifting_prevent_together_with_a_replacement_never_strands_two_groups(resource, sandbox, cloud):
    resource.up(cloud.inputs(deletionPolicy="PREVENT"))

    run = resource.up(cloud.inputs(**cloud.replacement), fails=True)

    assert_mentions(run.problems, "PREVENT")
    assert resource.id == sandbox.group().id


def test_abandon_leaves_the_group_running(resource, sandbox, cloud):
    resource.up(cloud.inputs(deletionPolicy="ABANDON"))
    nodes = sandbox.group().nodes

    resource.destroy()

    assert resource.state.current is None
    assert sandbox.group().nodes == nodes


def test_a_replacement_under_abandon_warns_and_keeps_both(resource, sandbox, cloud):
    resource.up(cloud.inputs(deletionPolicy="ABANDON"))
    changed = cloud.inputs(deletionPolicy="ABANDON", **cloud.replacement)

    assert_mentions(resource.preview(changed).warnings, "ABANDON")
    resource.up(changed)

    assert len(sandbox.groups()) == 2


@pytest.mark.parametrize("continued", [False, True], ids=["stopped", "--continue-on-error"])
def test_a_successor_that_fails_is_deleted_and_state_is_as_before(resource, sandbox, cloud, continued):
    old = fail_replacement(resource, sandbox, cloud, continue_on_error=continued)

    assert sandbox.groups() == [old]
    assert (resource.id, list(resource.state.pending_deletes)) == (old.id, [])
    assert_settled(resource, cloud.inputs(**BOUNDS))


def fail_successor_after_an_interrupt(resource, engine, sandbox, cloud):
    """So that no Create is left to delete it. Returns the old group as it was before."""
    resource.up(cloud.inputs(**BOUNDS))
    old = sandbox.group()
    sandbox.hold_next("create")
    sandbox.fail_next("create", cloud.create_failure, times=9)
    with engine.when(lambda: len(sandbox.groups()) == 2, engine.cancel):
        resource.up(cloud.inputs(**BOUNDS, **cloud.replacement), fails=True)
    sandbox.release()
    sandbox.wait_until(lambda: sandbox.events("operation_failed"))
    assert [entry.id for entry in resource.state.pending_deletes] == [old.id]
    return old


def test_successors_that_stay_unhealthy_keep_the_old_group_after_a_refresh(resource, engine, sandbox, cloud):
    old = fail_successor_after_an_interrupt(resource, engine, sandbox, cloud)

    resource.refresh()
    resource.up(cloud.inputs(**BOUNDS, **cloud.replacement), fails=True, continue_on_error=True)

    assert sandbox.group(old.id) == old


def test_a_successor_still_in_the_making_keeps_the_old_group_after_a_refresh(resource, engine, sandbox, cloud):
    resource.up(cloud.inputs(), timeouts={"delete": 1})
    old = sandbox.group()
    changed = cloud.inputs(**cloud.replacement)
    sandbox.hold_next("create")
    with engine.when(lambda: len(sandbox.groups()) == 2, engine.cancel):
        resource.up(changed, fails=True)

    resource.refresh()
    resource.up(changed, fails=True, timeouts={"update": 1})
    assert sandbox.group(old.id) == old

    sandbox.release()
    resource.up(changed)
    assert sandbox.group().id == resource.id != old.id


@needs_live_size
def test_the_try_after_a_failed_replacement_ends_with_one_group_at_the_live_size(resource, sandbox, cloud):
    old = fail_replacement(resource, sandbox, cloud)
    sandbox.clear_log()

    resource.up(cloud.inputs(**BOUNDS, **cloud.replacement))

    assert sandbox.group().id == resource.id
    assert sandbox.group().size == old.size
    assert nodes_before_the_first_delete(sandbox, resource.id) == old.size


def test_destroy_after_a_failed_replacement_removes_both_groups(resource, engine, sandbox, cloud):
    fail_successor_after_an_interrupt(resource, engine, sandbox, cloud)

    resource.destroy()

    assert sandbox.groups() == []


def test_without_waiting_a_create_returns_while_the_group_is_in_the_making(resource, sandbox, cloud):
    declared = cloud.inputs(waitForReady=False)
    sandbox.hold_next("create")

    resource.up(declared)

    assert (resource.id, resource.outputs["status"]) == (sandbox.group().id, "CREATING")
    assert_settled(resource, declared)


def test_a_successor_is_waited_for_whatever_wait_for_ready_says(resource, sandbox, cloud):
    resource.up(cloud.inputs())

    resource.up(cloud.inputs(waitForReady=False, **cloud.replacement))

    assert resource.outputs["status"] == "ACTIVE"
    assert nodes_before_the_first_delete(sandbox, resource.id) == 2


def test_a_prefix_starts_the_name_of_a_group_and_of_its_successor(resource, sandbox, cloud):
    resource.up(cloud.inputs(namePrefix="shop"))
    first = sandbox.group().name
    assert_settled(resource, cloud.inputs(namePrefix="shop"))

    resource.up(cloud.inputs(namePrefix="shop", **cloud.replacement))

    assert first.startswith("shop")
    assert sandbox.group().name.startswith("shop")
    assert sandbox.group().name != first


def test_another_prefix_replaces_the_group(resource, sandbox, cloud):
    resource.up(cloud.inputs(namePrefix="shop"))

    assert resource.up(cloud.inputs(namePrefix="batch")).steps == ["create", "delete"]
    assert sandbox.group().name.startswith("batch")


@pytest.mark.clouds("gke")
@pytest.mark.parametrize(
    ("before", "after", "word"),
    [("ABANDON", "ABANDON", "abandoned"), ("PREVENT", "DELETE", "PREVENT")],
    ids=["the name stays taken", "the policy is lifted in the same run"],
)
def test_a_refusal_that_only_diff_can_see_comes_before_the_delete(resource, sandbox, cloud, before, after, word):
    def with_gpus(count, policy):
        gpus = {"nodeConfig": {"accelerators": [{"acceleratorType": "nvidia-tesla-t4", "acceleratorCount": count}]}}
        fixed = {"name": "gpu", "replaceStrategy": "DELETE_FIRST", "instanceTypes": ["n1-standard-4"]}
        return cloud.inputs(gpus, **fixed, deletionPolicy=policy)

    resource.up(with_gpus(1, before))

    for command in (resource.preview, resource.up):
        assert_mentions(command(with_gpus(2, after), fails=True).problems, word)
    assert resource.id == sandbox.group().id
