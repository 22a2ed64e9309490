"""An update does what its preview said, in steps that each reach state."""

import pytest

from support.checks import assert_mentions, assert_settled

WEB = {"key": "tier", "value": "web", "effect": "NoSchedule"}
LIVE_CHANGES = {
    "label added": ({}, {"labels": {"tier": "web"}}),
    "label changed": ({"labels": {"tier": "web"}}, {"labels": {"tier": "db"}}),
    "label renamed": ({"labels": {"tier": "web"}}, {"labels": {"example.com/tier": "web"}}),
    "last label removed": ({"labels": {"tier": "web"}}, {}),
    "taint added": ({}, {"taints": [WEB]}),
    "taint's value changed": ({"taints": [WEB]}, {"taints": [WEB | {"value": "db"}]}),
    "taint's effect changed": ({"taints": [WEB]}, {"taints": [WEB | {"effect": "PreferNoSchedule"}]}),
    "last taint removed": ({"taints": [WEB]}, {}),
}
rolls = pytest.mark.clouds(where=lambda cloud: cloud.roll)
rolls_and_has_tags = pytest.mark.clouds(where=lambda cloud: cloud.roll and cloud.has_tags)


@pytest.mark.parametrize(("before", "after"), LIVE_CHANGES.values(), ids=LIVE_CHANGES)
def test_a_live_change_is_announced_sent_and_read_back(resource, sandbox, cloud, before, after):
    resource.up(cloud.inputs(**before))
    nodes = sandbox.group().nodes
    sandbox.clear_log()

    preview = resource.preview(cloud.inputs(**after))
    assert preview.operation == "update"
    assert_mentions(preview.log, "live")
    assert sandbox.writes() == []
    resource.up(cloud.inputs(**after))

    group = sandbox.group()
    assert (cloud.own_labels(group), group.taints) == (after.get("labels", {}), after.get("taints", []))
    assert group.nodes == nodes
    assert [write.status for write in sandbox.writes()] == [200]
    assert sandbox.requests(cloud.calls.read)[-1].time > sandbox.writes()[-1].time
    assert_settled(resource, cloud.inputs(**after))


def test_a_no_execute_taint_warns_that_pods_are_evicted(resource, cloud):
    resource.up(cloud.inputs())

    assert resource.preview(cloud.inputs(taints=[WEB])).warnings == ""
    assert_mentions(resource.preview(cloud.inputs(taints=[WEB | {"effect": "NoExecute"}])).warnings, "evict", "tier")


@rolls
def test_a_roll_is_announced_and_renews_every_node(resource, sandbox, cloud):
    before, after = (cloud.inputs(**each) for each in cloud.roll)
    with cloud.before_cluster_upgrade(sandbox):
        resource.up(before)
    old = sandbox.group()

    assert_mentions(resource.preview(after).log, "roll")
    resource.up(after)

    new = sandbox.group()
    assert (new.id, len(new.nodes)) == (old.id, len(old.nodes))
    assert set(new.nodes).isdisjoint(old.nodes)
    assert_settled(resource, after)


@rolls_and_has_tags
def test_a_tag_a_size_and_a_roll_go_in_one_run_one_after_another(resource, sandbox, cloud):
    resource.up(cloud.inputs(**cloud.roll[0]))
    nodes = sandbox.group().nodes
    sandbox.clear_log()
    changed = cloud.inputs(**cloud.roll[1], desiredSize=3, tags={"team": "shop"})

    resource.up(changed)

    group = sandbox.group()
    assert (group.size, group.tags["team"]) == (3, "shop")
    assert set(group.nodes).isdisjoint(nodes)
    assert {write.status for write in sandbox.writes()} == {200}
    assert_settled(resource, changed)


@rolls_and_has_tags
def test_state_holds_the_steps_that_finished_before_one_failed(resource, sandbox, cloud):
    resource.up(cloud.inputs(**cloud.roll[0]))
    version = resource.outputs["version"]
    changed = cloud.inputs(**cloud.roll[1], desiredSize=3, tags={"team": "shop"})
    sandbox.fail_next("roll", cloud.roll_failure)

    resource.up(changed, fails=True)

    group = sandbox.group()
    assert resource.outputs["currentSize"] == group.size == 3
    assert resource.outputs.get("tags", {}).get("team") == group.tags.get("team")
    assert (resource.outputs["version"] != version) == cloud.shows_failed_rolls

    resource.up(changed)
    assert_settled(resource, changed)


@rolls
@pytest.mark.clouds(where=lambda cloud: cloud.roll_failure)
def test_a_roll_that_a_budget_stopped_fails_and_is_tried_again_without_a_refresh(resource, sandbox, cloud):
    before, after = (cloud.inputs(**each) for each in cloud.roll)
    resource.up(before)
    nodes = sandbox.group().nodes
    sandbox.fail_next("roll", cloud.roll_failure, "Reached max retries while trying to evict pods")

    assert_mentions(resource.up(after, fails=True).problems, cloud.roll_failure, "evict pods", sandbox.group().name)
    assert sandbox.group().nodes == nodes

    assert resource.up(after).operation == "update"
    assert set(sandbox.group().nodes).isdisjoint(nodes)
    assert_settled(resource, after)


@pytest.mark.clouds(where=lambda cloud: cloud.labels_take_time)
def test_a_program_that_is_reverted_after_a_failed_update_gets_its_old_values_back(resource, sandbox, cloud):
    declared = cloud.inputs(labels={"tier": "web"})
    resource.up(declared)
    sandbox.hold_next("update")
    resource.up(cloud.inputs(labels={"tier": "db"}), fails=True, timeouts={"update": 0.5})
    sandbox.release()

    resource.up(declared)

    assert cloud.own_labels(sandbox.group()) == {"tier": "web"}
    assert_settled(resource, declared)


def test_a_change_that_the_cloud_already_has_sends_nothing(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.edit_group(resource.id, labels=sandbox.group().labels | {"tier": "web"})
    sandbox.clear_log()

    resource.up(cloud.inputs(labels={"tier": "web"}))

    assert sandbox.writes() == []
    assert resource.outputs["labels"] == {"tier": "web"}


@pytest.mark.parametrize(
    "setting",
    [{"waitForReady": False}, {"deletionPolicy": "PREVENT"}, {"replaceStrategy": "DELETE_FIRST"}],
    ids=str,
)
def test_a_setting_of_the_provider_alone_reaches_state_without_a_write(resource, sandbox, cloud, setting):
    resource.up(cloud.inputs())
    sandbox.clear_log()

    resource.up(cloud.inputs(**setting))

    assert sandbox.writes() == []
    assert setting.items() <= resource.state.current.inputs.items()
    assert_settled(resource, cloud.inputs(**setting))


@pytest.mark.clouds(where=lambda cloud: cloud.labels_take_time)
def test_an_update_that_the_cloud_drops_is_no_success(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    labels = sandbox.group().labels
    changed = cloud.inputs(labels={"tier": "web"})
    sandbox.hold_next("update")

    def finish_and_undo():
        sandbox.fault("unavailable", times=None)
        sandbox.release()
        sandbox.wait_until(lambda: "tier" in sandbox.group().labels)
        sandbox.edit_group(resource.id, labels=labels)
        sandbox.clear_faults()

    with resource.engine.when(lambda: sandbox.requests(cloud.calls.update), finish_and_undo):
        run = resource.up(changed, fails=True)

    assert_mentions(run.problems, "labels")
    assert "tier" not in resource.outputs.get("labels", {})
