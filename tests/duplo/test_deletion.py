"""Deletion in two steps, and what it takes for a group to count as gone."""

import json

import pytest

from support.checks import assert_mentions, assert_refused_unless_the_run_mends_it
from support.resource import Resource


def written(sandbox):
    return [(write.operation, write.status) for write in sandbox.writes()]


def deprovision_outside(resource, sandbox):
    sandbox.duplo.set_habits(keeps_deprovisioned=True)
    sandbox.delete_group(resource.id, wait=False)
    sandbox.wait_until(lambda: sandbox.group().status == "DeProvisioned")
    sandbox.clear_log()


@pytest.mark.parametrize("record_stays", [False, True], ids=["the record removes itself", "the record stays"])
@pytest.mark.parametrize("empty_404", [False, True], ids=["404 in the envelope", "empty 404"])
def test_the_group_is_deprovisioned_before_its_record_goes(resource, sandbox, cloud, record_stays, empty_404):
    sandbox.duplo.set_habits(keeps_deprovisioned=record_stays, empty_404=empty_404)
    resource.up(cloud.inputs())
    sandbox.clear_log()

    resource.destroy()

    assert written(sandbox) == [("DeprovisionRecord", 202)] + [("DeleteRecord", 200)] * record_stays
    assert (sandbox.groups(), len(sandbox.events("node_removed"))) == ([], 2)
    assert len(sandbox.requests("GetRecord")) == 1


def test_a_failed_group_is_deprovisioned_too(resource, sandbox, cloud):
    sandbox.fail_next("create", cloud.create_failure)
    resource.up(cloud.inputs(), fails=True)
    sandbox.clear_log()

    resource.destroy()

    assert written(sandbox) == [("DeprovisionRecord", 202)]


def test_a_teardown_in_progress_is_joined_and_finished(resource, engine, sandbox, cloud):
    sandbox.duplo.set_habits(keeps_deprovisioned=True)
    resource.up(cloud.inputs())
    sandbox.hold_next("delete")
    with engine.when(lambda: sandbox.requests("DeprovisionRecord"), engine.cancel):
        resource.destroy(fails=True)
    sandbox.clear_log()

    with engine.when(lambda: len(sandbox.requests()) > 1, sandbox.release):
        resource.destroy()

    assert written(sandbox) == [("DeleteRecord", 200)]


def test_a_teardown_that_somebody_starts_just_before_ours_is_joined(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.respond("ListRecords", 200, json.dumps({"data": {"items": [sandbox.group().raw]}}), times=2)
    deprovision_outside(resource, sandbox)

    resource.destroy()

    assert written(sandbox)[-1] == ("DeleteRecord", 200)
    assert sandbox.groups() == []


def test_a_lost_answer_to_the_second_step_is_no_failure(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    deprovision_outside(resource, sandbox)
    sandbox.fault("lost_answer", "DeleteRecord")

    resource.destroy()

    assert (written(sandbox), sandbox.groups()) == ([("DeleteRecord", None)], [])


def test_a_deprovisioned_record_is_no_group_but_holds_its_name(resource, engine, sandbox, cloud):
    resource.up(cloud.inputs(name="web"))
    deprovision_outside(resource, sandbox)

    Resource(engine, "other").import_(resource.id, fails=True)
    assert resource.refresh().operation == "delete"

    assert_refused_unless_the_run_mends_it(resource, sandbox, cloud.inputs(name="web"), "name", "deprovisioned")


@pytest.mark.parametrize("code", ["Failed", "Blocked", "DependencyViolation"])
def test_a_teardown_that_stops_keeps_the_record_and_says_why(resource, sandbox, cloud, code):
    resource.up(cloud.inputs())
    sandbox.fail_next("delete", code, "a volume is attached")

    assert_mentions(resource.destroy(fails=True).problems, "volume is attached")

    assert sandbox.requests("DeleteRecord") == []
    assert resource.id == sandbox.group().id


def test_a_blocked_group_is_removed_where_the_server_allows_it_and_reported_where_not(resource, sandbox, cloud):
    sandbox.fail_next("create", "Blocked", "the quota is used up")
    resource.up(cloud.inputs(), fails=True)

    assert_mentions(resource.destroy(fails=True).problems, "quota is used up", "person")

    sandbox.duplo.set_habits(deprovisions_blocked=True)
    resource.destroy()
    assert sandbox.groups() == []


def test_an_empty_404_drops_a_group_that_the_listing_lacks_too(resource, sandbox, cloud):
    sandbox.duplo.set_habits(empty_404=True)
    resource.up(cloud.inputs())
    sandbox.delete_group(resource.id)

    assert resource.refresh().operation == "delete"


@pytest.mark.parametrize("command", ["refresh", "destroy"])
@pytest.mark.parametrize(
    "body",
    ["", '{"message": "no Route matched"}', '{"success": false, "errors": "Workspace not found"}'],
    ids=["empty", "a gateway's", "another portal's"],
)
def test_a_404_for_everything_drops_nothing(resource, sandbox, cloud, body, command):
    resource.up(cloud.inputs())
    sandbox.respond(None, 404, body, times=None)

    getattr(resource, command)(fails=True)

    assert resource.id == sandbox.group().id


def test_a_group_that_the_listing_misses_is_read_directly_and_a_proxy_cannot_drop_it(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.respond("ListRecords", 200, json.dumps({"success": True, "data": {"items": []}}), times=None)
    assert resource.refresh().operation == "same"

    sandbox.fault("proxy_404", "GetRecord", times=None)
    resource.refresh(fails=True)

    assert resource.id == sandbox.group().id
