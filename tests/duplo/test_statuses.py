"""Statuses that need a person, and failures that the agent may get over."""

import pytest

from support.checks import assert_mentions, assert_settled


@pytest.mark.parametrize("status", ["Blocked", "WaitingForApproval"])
def test_a_create_that_needs_a_person_says_why_and_is_resumed_not_replaced(resource, sandbox, cloud, status):
    sandbox.fail_next("create", status, "spot capacity needs sign-off")

    for _ in range(2):
        assert_mentions(resource.up(cloud.inputs(), fails=True).problems, status, "needs sign-off", "person")
        assert (resource.id, resource.outputs["status"]) == (sandbox.group().id, "BLOCKED")

    sandbox.duplo.resume(resource.id)
    assert resource.up(cloud.inputs()).steps == ["update"]
    assert len(sandbox.writes()) == 1
    assert_settled(resource, cloud.inputs())


def test_an_unknown_status_is_waited_out_and_shows_its_progress(resource, engine, sandbox, cloud):
    def stage():
        sandbox.duplo.set_fields(sandbox.group().id, status="Planning", subStatus="choosing subnets")
        sandbox.clear_log()
        sandbox.wait_until(lambda: len(sandbox.requests()) > 1)
        sandbox.release()

    sandbox.hold_next("create")
    with engine.when(sandbox.groups, stage):
        run = resource.up(cloud.inputs())

    assert_mentions("\n".join(run.progress), "Planning", "choosing subnets")


@pytest.mark.parametrize("kind", ["create", "update", "delete"])
@pytest.mark.parametrize("code", ["Failed", "Blocked"])
def test_failure_retries_outlast_a_failure_that_passes(resource, engine, sandbox, cloud, kind, code):
    declared = cloud.inputs(block={"failureRetries": 2})
    commands = {
        "create": lambda: resource.up(declared),
        "update": lambda: resource.up(declared | {"labels": {"tier": "web"}}),
        "delete": resource.destroy,
    }
    sandbox.duplo.set_habits(keeps_deprovisioned=True)
    sandbox.set_durations(create=0, update=0, delete=0)
    if kind != "create":
        resource.up(declared)
    sandbox.clear_log()
    sandbox.fail_next(kind, code, "a passing fault")

    def was_seen_twice():
        failures = sandbox.events("operation_failed")
        return failures and sum(call.time > failures[0].time for call in sandbox.requests("ListRecords")) >= 2

    with engine.when(was_seen_twice, lambda: sandbox.duplo.resume(sandbox.group().id)):
        commands[kind]()

    assert [group.status for group in sandbox.groups()] == ([] if kind == "delete" else ["Complete"])
    operations = [write.operation for write in sandbox.writes()]
    assert len(operations) == len(set(operations))


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({}, "DEGRADED"),
        ({"everCompleted": None}, "DEGRADED"),
        ({"everCompleted": False}, "CREATE_FAILED"),
        ({"everCompleted": None, "result": None}, "CREATE_FAILED"),
    ],
    ids=str,
)
def test_only_a_record_that_never_completed_is_a_failed_create(resource, sandbox, cloud, fields, status):
    # State must not have seen it ready, or that alone would rule out a failed create.
    declared = cloud.inputs(waitForReady=False)
    sandbox.hold_next("create")
    resource.up(declared)
    sandbox.release()
    sandbox.wait_until(lambda: sandbox.group().status == "Complete")
    sandbox.duplo.set_fields(resource.id, status="Failed", **fields)

    resource.refresh()

    assert resource.outputs["status"] == status
    assert resource.preview(declared).operation == ("same" if status == "DEGRADED" else "replace")
