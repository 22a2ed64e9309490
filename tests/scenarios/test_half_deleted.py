"""A delete that stops half way says so, and the next run finishes it or replaces the group."""

import pytest

from support.checks import assert_mentions, assert_settled


def test_an_interrupted_delete_says_that_state_is_behind(resource, engine, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.hold_next("delete")

    with engine.when(lambda: sandbox.requests(cloud.calls.delete), engine.cancel):
        stopped = resource.destroy(fails=True)

    assert_mentions(stopped.problems, "same command again", "`pulumi refresh`")


@pytest.mark.clouds("eks")
def test_a_role_that_outlives_its_group_says_that_state_is_behind(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.fault("forbidden", "DeleteRole")

    assert_mentions(resource.destroy(fails=True).problems, "same command again", "`pulumi refresh`")


@pytest.mark.clouds("eks", "duplo")
@pytest.mark.parametrize("name", [None, "web"], ids=["generated name", "fixed name"])
def test_a_half_deleted_group_that_is_wanted_again_is_replaced(resource, sandbox, cloud, name):
    resource.up(cloud.inputs(name=name))
    broken = resource.id
    sandbox.fail_next("delete", "InternalFailure")
    resource.destroy(fails=True)
    resource.refresh()

    assert_mentions(resource.preview(cloud.inputs(name=name)).log, "deletion failed")
    resource.up(cloud.inputs(name=name))

    assert sandbox.group().id == resource.id != broken
    assert_settled(resource, cloud.inputs(name=name))


@pytest.mark.clouds("eks", "duplo")
def test_an_update_that_meets_a_half_deleted_group_says_what_comes_next(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.fail_next("delete", "InternalFailure")
    resource.destroy(fails=True)
    edited = cloud.inputs(labels={"tier": "web"})

    assert_mentions(resource.up(edited, fails=True).problems, "`pulumi up` replaces it")
    assert resource.up(edited).operation == "replace"


@pytest.mark.clouds("gke")
def test_a_delete_that_fails_with_its_operation_unseen_ends_the_wait(resource, engine, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.fail_next("delete", "InternalFailure", "a disk is in use")
    sandbox.hold_next("delete")
    sandbox.delete_group(resource.id, wait=False)
    sandbox.wait_until(lambda: sandbox.group().raw["status"] == "STOPPING")
    sandbox.respond("ListOperations", 200, "{}", times=None)
    sandbox.clear_log()

    with engine.when(lambda: sandbox.requests("ListOperations"), sandbox.release):
        assert_mentions(resource.destroy(fails=True).problems, "disk is in use", "remove the cause")


def test_a_delete_that_the_cloud_fails_names_the_way_out(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.fail_next("delete", "InternalFailure", "staged")

    assert_mentions(resource.destroy(fails=True).problems, "Remove the cause")
