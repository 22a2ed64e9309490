"""Nothing is lost: a group that the cloud accepted is in state, and the next run resumes."""

import time

import pytest

from support.checks import assert_mentions, assert_settled
from support.log_server import LogServer
from support.resource import Resource

BRIEFLY = 0.7


def fail_create(resource, sandbox, cloud):
    sandbox.fail_next("create", cloud.create_failure, "the nodes did not join")
    return resource.up(cloud.inputs(), fails=True)


def started(sandbox, kind):
    return [event for event in sandbox.events("operation_started") if event.subject == kind]


def test_a_failed_create_is_in_state_with_its_reason_and_destroy_removes_it(resource, sandbox, cloud):
    run = fail_create(resource, sandbox, cloud)

    assert_mentions(run.problems, cloud.create_failure, "did not join", sandbox.group().name)
    assert resource.id == sandbox.group().id

    resource.destroy()
    assert sandbox.groups() == []


@pytest.mark.parametrize("refreshed", [True, False], ids=["refreshed", "stale"])
def test_the_run_after_a_failed_create_ends_with_one_ready_group(resource, sandbox, cloud, refreshed):
    fail_create(resource, sandbox, cloud)
    if refreshed:
        resource.refresh()

    resource.up(cloud.inputs())

    assert resource.id == sandbox.group().id
    assert len(sandbox.group().nodes) == 2
    assert_settled(resource, cloud.inputs())


def test_a_failed_create_under_a_fixed_name_can_be_tried_again(resource, sandbox, cloud):
    sandbox.fail_next("create", cloud.create_failure)
    resource.up(cloud.inputs(name="web"), fails=True)

    resource.up(cloud.inputs(name="web"))

    assert (sandbox.group().name, len(sandbox.group().nodes)) == ("web", 2)


def test_a_refused_create_leaves_nothing_in_state(resource, sandbox, cloud):
    sandbox.fault("forbidden", cloud.calls.create, times=None)

    resource.up(cloud.inputs(), fails=True)

    assert resource.state.current is None
    assert len(sandbox.requests(cloud.calls.create)) == 1


def test_a_create_that_outlasts_its_timeout_is_joined_by_the_next_run(resource, engine, sandbox, cloud):
    sandbox.hold_next("create")
    run = resource.up(cloud.inputs(), fails=True, timeouts={"create": 1.5})
    assert_mentions(run.problems, "customTimeouts")
    assert resource.id == sandbox.group().id
    sandbox.clear_log()

    with engine.when(lambda: sandbox.requests(cloud.calls.read), sandbox.release):
        resource.up(cloud.inputs())

    assert sandbox.writes() == []
    assert resource.outputs["status"] == "ACTIVE"
    assert_settled(resource, cloud.inputs())


def test_a_cancelled_create_is_in_state_and_resumes(resource, engine, sandbox, cloud):
    sandbox.hold_next("create")
    with engine.when(sandbox.groups, engine.cancel):
        resource.up(cloud.inputs(), fails=True)
    assert resource.id == sandbox.group().id
    sandbox.release()

    assert resource.up(cloud.inputs()).operation == "update"
    assert resource.id == sandbox.group().id


def test_destroy_waits_for_a_create_in_progress(resource, engine, sandbox, cloud):
    sandbox.hold_next("create")
    with engine.when(sandbox.groups, engine.cancel):
        resource.up(cloud.inputs(), fails=True)
    sandbox.clear_log()

    with engine.when(lambda: len(sandbox.requests()) > 1, sandbox.release):
        resource.destroy()

    assert sandbox.groups() == []


@pytest.mark.clouds(where=lambda cloud: cloud.roll)
def test_a_cancelled_roll_is_joined_and_not_started_again(resource, engine, sandbox, cloud):
    before, after = (cloud.inputs(**each) for each in cloud.roll)
    with cloud.before_cluster_upgrade(sandbox):
        resource.up(before)
    sandbox.hold_next("roll")
    with engine.when(lambda: started(sandbox, "roll"), engine.cancel):
        resource.up(after, fails=True)
    sandbox.clear_log()

    with engine.when(lambda: len(sandbox.requests()) > 3, sandbox.release):
        resource.up(after)

    assert started(sandbox, "roll") == []
    assert_settled(resource, after)


def test_a_delete_that_outlasts_its_timeout_is_joined_by_the_next_run(resource, sandbox, cloud):
    resource.up(cloud.inputs(), timeouts={"delete": BRIEFLY})
    sandbox.hold_next("delete")
    resource.destroy(fails=True)
    assert resource.id == sandbox.group().id
    sandbox.release()

    resource.destroy()

    assert sandbox.groups() == []


def test_a_failed_delete_shows_its_reason_and_can_be_tried_again(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.fail_next("delete", "InternalFailure", "a network interface is in use")

    assert_mentions(resource.destroy(fails=True).problems, "network interface")
    resource.destroy()

    assert sandbox.groups() == []


@pytest.mark.parametrize("fault", ["lost_answer", "truncated_body", "reset"])
@pytest.mark.parametrize("name", [None, "web"], ids=["generated name", "fixed name"])
def test_a_create_whose_answer_is_lost_makes_exactly_one_group(resource, sandbox, cloud, fault, name):
    sandbox.fault(fault, cloud.calls.create)

    resource.up(cloud.inputs(name=name))

    assert [group.id for group in sandbox.groups()] == [resource.id]


def test_an_update_and_a_delete_whose_answers_are_lost_happen_once(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.fault("lost_answer", cloud.calls.update)
    sandbox.fault("lost_answer", cloud.calls.delete)

    resource.up(cloud.inputs(labels={"tier": "web"}))
    resource.destroy()

    assert (len(started(sandbox, "update")), len(started(sandbox, "delete"))) == (1, 1)
    assert sandbox.groups() == []


@pytest.mark.parametrize("answer_lost", [False, True], ids=["refused", "refusal lost"])
def test_somebody_elses_group_of_that_name_is_neither_adopted_nor_deleted(resource, sandbox, cloud, answer_lost):
    theirs = cloud.create_outside(sandbox, "web")
    if answer_lost:
        sandbox.fault("lost_answer", cloud.calls.create)

    run = resource.up(cloud.inputs(name="web"), fails=True)

    assert_mentions(run.problems, "pulumi import", "web")
    assert resource.state.current is None
    assert sandbox.groups() == [theirs]


def test_throttled_calls_are_tried_again(resource, sandbox, cloud):
    for throttle in cloud.throttles:
        sandbox.fault(throttle, cloud.calls.create)

    resource.up(cloud.inputs())

    assert [request.fault for request in sandbox.requests(cloud.calls.create)] == [*cloud.throttles, None]
    assert resource.id == sandbox.group().id


def test_throttling_that_never_ends_stops_at_the_timeout(resource, sandbox, cloud):
    sandbox.fault("throttled", cloud.calls.create, times=None)

    resource.up(cloud.inputs(), fails=True, timeouts={"create": 1.5})

    assert 1 < len(sandbox.requests(cloud.calls.create)) < 20
    assert (resource.state.current, sandbox.groups()) == (None, [])


def test_many_groups_that_are_throttled_at_once_all_succeed(engine, sandbox, cloud):
    resources = [Resource(engine, f"workers-{number}") for number in range(12)]
    sandbox.fault("throttled", cloud.calls.create, times=12)

    engine.together(*(lambda each=each: each.up(cloud.inputs()) for each in resources))

    assert {group.id for group in sandbox.groups()} == {each.id for each in resources}


@pytest.mark.parametrize("fault", ["server_error", "unavailable", "reset", "truncated_body", "proxy_502", "proxy_404"])
def test_a_wait_outlives_a_failed_poll(resource, engine, sandbox, cloud, fault):
    def break_one_poll():
        sandbox.fault(fault, cloud.calls.read)
        sandbox.release()

    sandbox.hold_next("create")
    with engine.when(sandbox.groups, break_one_poll):
        resource.up(cloud.inputs())

    assert fault in [request.fault for request in sandbox.requests(cloud.calls.read)]
    assert resource.outputs["status"] == "ACTIVE"


def test_fixed_credentials_that_expire_end_the_wait_and_the_next_run_resumes(resource, engine, sandbox, cloud):
    sandbox.hold_next("create")
    with engine.when(sandbox.groups, lambda: cloud.expire_credentials(sandbox)):
        run = resource.up(cloud.inputs(), fails=True)
    assert_mentions(run.problems, "expired")
    assert resource.id == sandbox.group().id

    cloud.expire_credentials(sandbox, expired=False)
    sandbox.release()

    assert resource.up(cloud.inputs()).operation == "update"
    assert resource.id == sandbox.group().id


@pytest.mark.parametrize("command", ["refresh", "destroy"])
@pytest.mark.parametrize("what", ["group", "cluster"])
def test_what_is_already_gone_leaves_state(resource, sandbox, cloud, what, command):
    resource.up(cloud.inputs())
    if what == "group":
        sandbox.delete_group(resource.id)
    else:
        cloud.delete_cluster(sandbox)

    getattr(resource, command)()

    assert resource.state.current is None


def test_refresh_drops_a_group_that_is_being_torn_down(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.hold_next("delete")
    sandbox.set_durations(delete=0)
    sandbox.delete_group(resource.id, wait=False)

    assert resource.refresh().operation == "delete"


def test_destroy_waits_for_a_group_that_is_being_torn_down(resource, engine, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.hold_next("delete")
    sandbox.delete_group(resource.id, wait=False)
    sandbox.clear_log()

    with engine.when(lambda: len(sandbox.requests()) > 5, sandbox.release):
        resource.destroy()

    assert sandbox.groups() == []


@pytest.mark.parametrize("command", ["refresh", "destroy"])
@pytest.mark.parametrize("fault", ["forbidden", "proxy_404"])
def test_a_group_is_gone_only_when_its_cloud_says_so(resource, sandbox, cloud, fault, command):
    resource.up(cloud.inputs(), timeouts={"read": BRIEFLY, "delete": BRIEFLY})
    sandbox.fault(fault, times=None)

    getattr(resource, command)(fails=True)

    assert resource.id == sandbox.group().id


def test_the_leftover_of_a_killed_run_is_reported_and_left_alone(resource, engine, sandbox, cloud):
    sandbox.hold_next("create")
    with engine.when(sandbox.groups, engine.kill):
        resource.up(cloud.inputs(), fails=True)
    leftover = sandbox.group()
    sandbox.release()

    run = resource.up(cloud.inputs())
    assert_mentions(run.warnings, "pulumi import", leftover.id)
    assert resource.id != leftover.id

    resource.destroy()
    assert sandbox.group().id == leftover.id


def test_the_engine_hears_each_name_before_the_cloud_does(resource, sandbox, cloud, monkeypatch):
    """Otherwise a kill could leave a group or a role that no output names."""
    heard, log = [], LogServer.Log

    def log_slowly(server, request, context):
        time.sleep(0.2)
        heard.append((request.message, [write.operation for write in sandbox.writes()]))
        return log(server, request, context)

    monkeypatch.setattr(LogServer, "Log", log_slowly)
    resource.up(cloud.inputs(name="web"))

    assert any("web" in message and not writes for message, writes in heard)
    assert all("CreateRole" not in writes for message, writes in heard if "role" in message)


def test_a_proxys_refusal_in_a_preview_names_the_group(resource, sandbox, cloud):
    # The page of a token's endpoint is never shown, since it may quote the secret.
    sandbox.respond(None, 403, "<html>Blocked by policy</html>", skip=cloud.sign_ins, times=None)

    problems = resource.preview(cloud.inputs(name="web"), fails=True).problems

    assert_mentions(problems, "planning web", "403", "Blocked by policy")


@pytest.mark.clouds("scaleway")
def test_an_answer_that_is_not_the_clouds_names_the_host_it_came_from(resource, sandbox, cloud):
    sandbox.respond(None, 418, "<html>Blocked by policy</html>", times=None)

    assert_mentions(resource.preview(cloud.inputs(), fails=True).problems, "418", "from 127.0.0.1: <html>Blocked")
