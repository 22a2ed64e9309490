"""The autoscaler owns the size between the bounds."""

import pytest

from support.checks import assert_mentions, assert_settled
from support.waiting import wait_until

needs_live_size = pytest.mark.clouds(where=lambda cloud: cloud.tells_live_size)


def sizes(group):
    return (group.min, group.size, group.max)


def sent_desired_sizes(sandbox, cloud):
    return [sent["desired"] for sent in map(cloud.sent_sizes, sandbox.writes()) if "desired" in sent]


@needs_live_size
@pytest.mark.parametrize("refreshed", [True, False], ids=["refreshed", "stale"])
def test_other_changes_leave_the_autoscalers_size_alone(resource, sandbox, cloud, refreshed):
    declared = cloud.inputs(minSize=3, desiredSize=3, maxSize=20)
    resource.up(declared)
    sandbox.autoscale(resource.id, 12)
    nodes = sandbox.group().nodes
    if refreshed:
        assert resource.refresh().diff == {}
        assert resource.outputs["currentSize"] == 12
    sandbox.clear_log()

    labelled = declared | {"labels": {"tier": "web"}}
    assert all(path.startswith("labels") for path in resource.up(labelled).diff)
    assert resource.up(labelled | {"maxSize": 30}).diff == {"maxSize": "update"}

    assert sent_desired_sizes(sandbox, cloud) == []
    assert sizes(sandbox.group()) == (3, 12, 30)
    assert sandbox.group().nodes == nodes
    assert_settled(resource, labelled | {"maxSize": 30})


def test_raising_the_minimum_grows_the_group_in_the_same_run(resource, sandbox, cloud):
    resource.up(cloud.inputs(minSize=1, maxSize=5))

    resource.up(cloud.inputs(minSize=2, maxSize=5))

    assert sizes(sandbox.group()) == (2, 2, 5)
    assert_settled(resource, cloud.inputs(minSize=2, maxSize=5))


@needs_live_size
def test_raising_the_minimum_under_the_live_size_removes_no_node(resource, sandbox, cloud):
    resource.up(cloud.inputs(minSize=1, maxSize=9))
    sandbox.autoscale(resource.id, 6)

    resource.up(cloud.inputs(minSize=3, maxSize=9))

    assert sizes(sandbox.group()) == (3, 6, 9)
    assert sandbox.events("node_removed") == []


@needs_live_size
def test_lowering_the_maximum_under_the_live_size_warns_and_shrinks(resource, sandbox, cloud):
    resource.up(cloud.inputs(minSize=1, maxSize=9))
    sandbox.autoscale(resource.id, 7)
    lowered = cloud.inputs(minSize=1, maxSize=3)

    assert_mentions(resource.preview(lowered).warnings, "7", "3", "node")
    resource.up(lowered)

    assert sizes(sandbox.group()) == (1, 3, 3)
    assert_settled(resource, lowered)


@needs_live_size
def test_a_new_desired_size_under_the_live_size_warns_of_the_drop(resource, sandbox, cloud):
    resource.up(cloud.inputs(minSize=3, desiredSize=3, maxSize=20))
    sandbox.autoscale(resource.id, 12)
    changed = cloud.inputs(minSize=3, desiredSize=4, maxSize=20)

    assert_mentions(resource.preview(changed).warnings, "12", "4")
    assert sandbox.group().size == 12

    resource.up(changed)
    assert sandbox.group().size == 4


def test_growing_gives_no_warning(resource, cloud):
    resource.up(cloud.inputs(desiredSize=2))

    assert resource.preview(cloud.inputs(desiredSize=3)).warnings == ""


@needs_live_size
def test_removing_the_desired_size_keeps_the_live_size(resource, sandbox, cloud):
    resource.up(cloud.inputs(minSize=1, desiredSize=3, maxSize=9))
    sandbox.autoscale(resource.id, 6)

    resource.up(cloud.inputs(minSize=1, maxSize=9))

    assert sandbox.group().size == 6
    assert_settled(resource, cloud.inputs(minSize=1, maxSize=9))


def test_a_minimum_of_zero_reaches_the_cloud(resource, sandbox, cloud):
    declared = cloud.inputs(minSize=0, desiredSize=1, maxSize=10)

    resource.up(declared)

    assert cloud.sent_sizes(sandbox.requests(cloud.calls.create)[0])["min"] == 0
    assert sizes(sandbox.group()) == (0, 1, 10)
    assert_settled(resource, declared)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (2, 2, 2)),
        ({"desiredSize": 3}, (3, 3, 3)),
        ({"maxSize": 1}, (1, 1, 1)),
        ({"maxSize": 5}, (1, 1, 5)),
        ({"minSize": 2, "maxSize": 5}, (2, 2, 5)),
        ({"minSize": 0, "maxSize": 5}, (0, 0, 5)),
        ({"desiredSize": 0, "maxSize": 5}, (0, 0, 5)),
        ({"desiredSize": 3, "maxSize": 5}, (1, 3, 5)),
    ],
    ids=str,
)
def test_sizes_that_are_left_out_follow_the_given_ones(resource, sandbox, cloud, given, expected):
    resource.up(cloud.inputs(**given))

    assert sizes(sandbox.group()) == expected
    assert_settled(resource, cloud.inputs(**given))


def test_a_fixed_group_goes_to_zero_and_back(resource, sandbox, cloud):
    for size in (0, 2, 0):
        resource.up(cloud.inputs(desiredSize=size))

        assert len(sandbox.group().nodes) == size
        assert_settled(resource, cloud.inputs(desiredSize=size))


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"minSize": 1}, "maxSize"),
        ({"minSize": 4, "maxSize": 3}, "minSize"),
        ({"desiredSize": 4, "maxSize": 3}, "desiredSize"),
        ({"minSize": 2, "desiredSize": 1, "maxSize": 3}, "desiredSize"),
        ({"desiredSize": -1}, "desiredSize"),
    ],
    ids=str,
)
def test_sizes_that_contradict_each_other_are_refused(resource, cloud, given, named):
    assert_mentions(resource.preview(cloud.inputs(**given), fails=True).problems, named)


@pytest.mark.clouds("eks")
def test_with_autoscaling_off_another_live_size_is_drift(resource, sandbox, cloud):
    declared = cloud.inputs(minSize=1, desiredSize=2, maxSize=9, autoscaling=False)
    resource.up(declared)
    sandbox.autoscale(resource.id, 5)

    assert resource.refresh().diff == {"desiredSize": "update"}
    resource.up(declared)

    assert sandbox.group().size == 2
    assert_settled(resource, declared)


@needs_live_size
def test_an_ignored_size_is_not_sent_with_another_change(resource, sandbox, cloud):
    resource.up(cloud.inputs(minSize=1, desiredSize=2, maxSize=9))
    sandbox.autoscale(resource.id, 6)
    sandbox.clear_log()

    changed = cloud.inputs(minSize=1, desiredSize=3, maxSize=9, labels={"tier": "web"})
    resource.up(changed, ignore_changes=["desiredSize"])

    assert sent_desired_sizes(sandbox, cloud) == []
    assert sandbox.group().size == 6
    assert cloud.own_labels(sandbox.group()) == {"tier": "web"}


@needs_live_size
def test_a_growth_that_the_autoscaler_overtakes_takes_no_node(engine, resource, sandbox, cloud):
    resource.up(cloud.inputs(minSize=1, desiredSize=3, maxSize=9))
    grown = cloud.inputs(minSize=1, desiredSize=5, maxSize=9)
    sandbox.clear_log()
    resizes = {"eks": "UpdateNodegroupConfig", "gke": "SetNodePoolSize", "scaleway": "UpdatePool"}
    sandbox.fault("throttled", resizes.get(cloud.name, cloud.calls.update), times=100)

    def autoscale():
        sandbox.autoscale(resource.id, 7)
        reads = len(sandbox.requests(cloud.calls.read))
        wait_until(lambda: len(sandbox.requests(cloud.calls.read)) > reads, 60)
        sandbox.clear_faults()

    with engine.when(lambda: any(request.status == 429 for request in sandbox.requests()), autoscale):
        resource.up(grown)

    assert (sandbox.events("node_removed"), len(sandbox.group().nodes)) == ([], 7)
    assert_settled(resource, grown)
