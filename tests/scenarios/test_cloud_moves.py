"""Changing the block moves a group to another cloud, which is a replacement like any other."""

import pytest

from support.checks import assert_mentions, assert_settled
from support.clouds import CLOUDS

BOUNDS = {"minSize": 1, "maxSize": 50}


@pytest.fixture
def target(cloud):
    names = [each.name for each in CLOUDS]
    return CLOUDS[names.index(cloud.name) - 1]


@pytest.mark.clouds(where=lambda cloud: cloud.tells_live_size)
@pytest.mark.parametrize("strategy", ["CREATE_FIRST", "DELETE_FIRST"])
def test_the_successor_starts_at_the_live_size(resource, sandbox, cloud, target, strategy):
    resource.up(cloud.inputs(**BOUNDS))
    sandbox.autoscale(resource.id, 6)
    moved = target.inputs(**BOUNDS, replaceStrategy=strategy)

    assert_mentions(resource.preview(moved).log, "replaces the group", "cloud", "with 6 nodes")
    resource.up(moved)

    assert (sandbox.group().cloud, sandbox.group().size) == (target.name, 6)
    assert_settled(resource, moved)


def test_the_old_group_outlasts_a_successor_that_fails_whatever_wait_for_ready_says(resource, sandbox, cloud, target):
    resource.up(cloud.inputs())
    old = sandbox.group()
    sandbox.fail_next("create", target.create_failure, times=10)

    resource.up(target.inputs(waitForReady=False), fails=True, continue_on_error=True)

    assert sandbox.group(old.id).nodes == old.nodes


def test_the_deletion_policy_is_heeded(resource, sandbox, cloud, target):
    resource.up(cloud.inputs(deletionPolicy="PREVENT"))
    assert_mentions(resource.up(target.inputs(), fails=True).problems, "PREVENT", "cloud")

    resource.up(cloud.inputs(deletionPolicy="ABANDON"))
    assert resource.preview(target.inputs()).warnings.count("is ABANDON") == 1


def test_a_new_policy_is_seen_among_inputs_as_people_type_them(resource, sandbox, cloud, target):
    resource.up(cloud.inputs())

    run = resource.up(target.inputs(desiredSize="2", deletionPolicy="prevent"), fails=True)

    assert_mentions(run.problems, "PREVENT")
    assert resource.id == sandbox.group().id


def test_a_group_that_is_abandoned_needs_no_credentials(resource, sandbox, cloud, target):
    resource.up(cloud.inputs(**BOUNDS, desiredSize=3, deletionPolicy="ABANDON"))
    cloud.expire_credentials(sandbox)

    run = resource.up(target.inputs(**BOUNDS, desiredSize=3))

    assert_mentions(run.warnings, "size in state")
    assert sandbox.group(resource.id).size == 3
