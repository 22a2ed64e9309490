"""What a later run makes of a group that an earlier one left in trouble."""

import pytest

from support.checks import assert_mentions, assert_settled
from support.clouds import CLOUDS


@pytest.mark.clouds("gke")
def test_a_pool_that_has_served_is_never_taken_for_a_failed_create(resource, sandbox, cloud):
    declared = cloud.inputs(name="spot", desiredSize=0)
    resource.up(declared)
    sandbox.gke.set_status(resource.id, "ERROR", "GCE_STOCKOUT", "no machines")

    assert resource.refresh().outputs["status"] == "DEGRADED"
    assert resource.preview(declared).operation == "same"


@pytest.mark.clouds(where=lambda cloud: cloud.shows_failed_rolls)
def test_a_roll_that_fails_after_an_interrupt_is_made_again(resource, engine, sandbox, cloud):
    before, after = (cloud.inputs(**each) for each in cloud.roll)
    resource.up(before)
    nodes = sandbox.group().nodes
    sandbox.hold_next("roll")
    sandbox.fail_next("roll", cloud.roll_failure)
    with engine.when(lambda: any(event.subject == "roll" for event in sandbox.events()), engine.cancel):
        resource.up(after, fails=True)
    sandbox.release()
    sandbox.wait_until(lambda: sandbox.events("operation_failed"))
    resource.refresh()

    resource.up(after)

    assert not set(nodes) & set(sandbox.group().nodes)
    assert_settled(resource, after)


def test_a_failed_create_gives_up_its_name_although_groups_are_abandoned(resource, sandbox, cloud):
    declared = cloud.inputs(name="web", deletionPolicy="ABANDON")
    sandbox.fail_next("create", cloud.create_failure)
    resource.up(declared, fails=True)

    resource.up(declared)

    assert (sandbox.group().id, resource.outputs["status"]) == (resource.id, "ACTIVE")


def test_prevent_refuses_a_replacement_that_was_asked_for_by_flag(resource, sandbox, cloud):
    declared = cloud.inputs(deletionPolicy="PREVENT")
    resource.up(declared)

    assert_mentions(resource.preview(declared, replace=True, fails=True).problems, "PREVENT")


def test_a_group_stays_when_its_successor_on_another_cloud_fails(resource, sandbox):
    old, new = CLOUDS[:2]
    resource.up(old.inputs())
    serving = resource.id
    sandbox.fail_next("create", new.create_failure)

    resource.up(new.inputs(), continue_on_error=True, fails=True)

    assert sandbox.group(serving).nodes


@pytest.mark.clouds("gke")
def test_a_pool_that_has_lost_its_machines_still_passes_on_its_version(resource, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=0, version=cloud.older_version))
    old = sandbox.group()
    sandbox.gke.set_status(resource.id, "ERROR", "GCE_STOCKOUT", "no machines")

    resource.up(cloud.inputs(desiredSize=0, **cloud.replacement))

    assert sandbox.group().id != old.id
    assert sandbox.group().version == old.version


@pytest.mark.clouds(where=lambda cloud: cloud.shows_failed_rolls)
def test_a_roll_whose_operation_is_forgotten_is_made_again_if_in_doubt(resource, engine, sandbox, cloud):
    before, after = (cloud.inputs(**each) for each in cloud.roll)
    resource.up(before)
    sandbox.hold_next("roll")
    with engine.when(lambda: any(event.subject == "roll" for event in sandbox.events()), engine.cancel):
        resource.up(after, fails=True)
    sandbox.clear_log()
    sandbox.release()
    sandbox.wait_until(lambda: sandbox.events("operation_succeeded"))
    resource.outputs["__rolling"] = "operation-of-long-ago"

    run = resource.up(after, timeouts={"update": 40})

    if cloud.stays_failed:
        assert (run.warnings, sandbox.writes()) == ("", [])
    else:
        assert_mentions(run.warnings, "roll of the last run")
        assert len(sandbox.writes()) == 1
    assert_settled(resource, after)


@pytest.mark.clouds(where=lambda cloud: cloud.roll and not cloud.downgrades)
def test_a_version_that_is_taken_back_too_late_is_not_passed_over(resource, engine, sandbox, cloud):
    before, after = (cloud.inputs(**each) for each in cloud.roll)
    with cloud.before_cluster_upgrade(sandbox):
        resource.up(before)
    sandbox.clear_log()
    sandbox.hold_next("roll")

    def finish_and_cancel():
        # EKS shows the new version only once the roll has ended, and Scaleway at once.
        if cloud.name == "eks":
            sandbox.fault("unavailable", "DescribeUpdate", times=None)
            sandbox.release()
            sandbox.wait_until(lambda: sandbox.events("operation_succeeded"))
        engine.cancel()

    with engine.when(lambda: sandbox.events("operation_started"), finish_and_cancel):
        resource.up(after, fails=True)
    sandbox.clear_faults()
    sandbox.release()

    assert_mentions(resource.up(before, fails=True).problems, "version", cloud.current_version)
    resource.up(after)
    assert_settled(resource, after)


@pytest.mark.clouds("duplo")
def test_an_update_that_running_again_cannot_mend_says_so(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.fail_next("update", "InternalFailure", "no capacity")

    assert_mentions(resource.up(cloud.inputs(desiredSize=3), fails=True).problems, "no capacity", "remove the cause")


@pytest.mark.clouds("gke")
@pytest.mark.parametrize(
    ("blow", "bounds", "size"), [("cancel", {"minSize": 5, "maxSize": 9}, 5), ("kill", {"minSize": 1, "maxSize": 2}, 2)]
)
@pytest.mark.parametrize("before", [{"minSize": 3, "maxSize": 6}, {"desiredSize": 3}], ids=["autoscaled", "fixed"])
def test_a_run_that_ends_between_a_bound_and_the_size_is_resumed(
    resource, engine, sandbox, cloud, before, blow, bounds, size
):
    resource.up(cloud.inputs(**before))
    sandbox.hold_next("update")
    with engine.when(lambda: sandbox.requests("UpdateCluster"), getattr(engine, blow)):
        resource.up(cloud.inputs(**bounds), fails=True)
    sandbox.release()
    sandbox.wait_until(lambda: sandbox.group().max == bounds["maxSize"])
    resource.refresh()

    resource.up(cloud.inputs(**bounds))

    assert sandbox.group().size == size
    assert_settled(resource, cloud.inputs(**bounds))
