"""A group's life under the real CLI, from both SDKs, judged by the group and node ids in the sandbox."""

import pytest

from support.program import Program

UNCHANGED = {"workers": "same"}


def test_a_group_is_previewed_created_left_alone_and_destroyed(stack, sandbox, cloud):
    taint = {"key": "tier", "value": "web", "effect": "NoSchedule"}
    stack.declare(cloud.inputs(desiredSize=3, minSize=3, maxSize=6, labels={"appTier": "web"}, taints=[taint]))

    assert stack.preview().operations == {"workers": "create"}
    assert sandbox.writes() == []

    assert stack.up().operations == {"workers": "create"}
    group = sandbox.group()
    assert (group.min, group.size, group.max) == (3, 3, 6)
    assert cloud.own_labels(group) == {"appTier": "web"}
    assert group.taints == [taint]
    assert stack.exports()["workers"] == {
        "id": group.id,
        "name": group.name,
        "cloud": cloud.name,
        "labels": {"appTier": "web"},
        **({"currentSize": 3} if cloud.tells_live_size else {}),
    }

    sandbox.clear_log()
    assert stack.up().operations == UNCHANGED
    stack.refresh("--expect-no-changes")
    assert stack.preview().operations == UNCHANGED
    assert sandbox.writes() == []

    assert stack.destroy().operations == {"workers": "delete"}
    assert sandbox.groups() == []
    assert stack.resources() == []


def test_drift_is_repaired_and_a_label_changes_on_the_same_nodes(stack, sandbox, cloud):
    stack.declare(cloud.inputs(labels={"tier": "web"}))
    stack.up()
    created = sandbox.group()

    sandbox.edit_group(created.id, labels=created.labels | {"tier": "edited"})
    assert stack.refresh().diff() == {"labels.tier": "update"}
    assert stack.up().operations == {"workers": "update"}
    assert cloud.own_labels(sandbox.group()) == {"tier": "web"}

    stack.declare(cloud.inputs(labels={"tier": "web", "example.com/team": "shop"}))
    update = stack.up()

    assert update.operations == {"workers": "update"}
    assert update.diff() == {'labels["example.com/team"]': "add"}
    updated = sandbox.group()
    assert cloud.own_labels(updated) == {"tier": "web", "example.com/team": "shop"}
    assert (updated.id, updated.nodes) == (created.id, created.nodes)


@pytest.mark.clouds(where=lambda cloud: cloud.roll)
def test_a_roll_keeps_the_group_and_renews_every_node(stack, sandbox, cloud):
    before, after = cloud.roll
    stack.declare(cloud.inputs(**before))
    with cloud.before_cluster_upgrade(sandbox):
        stack.up()
    created = sandbox.group()

    stack.declare(cloud.inputs(**after))
    preview = stack.preview()
    assert preview.operations == {"workers": "update"}
    assert "rolls the nodes" in preview.output
    assert stack.up().operations == {"workers": "update"}

    rolled = sandbox.group()
    assert rolled.id == created.id
    assert len(rolled.nodes) == len(created.nodes) > 0
    assert set(rolled.nodes).isdisjoint(created.nodes)


def test_a_replacement_deletes_the_old_group_after_its_successor_is_ready(stack, sandbox, cloud):
    stack.declare(cloud.inputs())
    stack.up()
    old = sandbox.group()
    sandbox.clear_log()

    stack.declare(cloud.inputs(**cloud.replacement))
    assert stack.up().operations == {"workers": "replace"}

    successor = sandbox.group()
    assert successor.id != old.id
    assert [resource["id"] for resource in stack.resources()] == [successor.id]
    history = [(event.kind, event.subject) for event in sandbox.events()]
    assert history.index(("operation_succeeded", "create")) < history.index(("operation_started", "delete"))


def test_get_reads_a_group_and_never_changes_it(stack, sandbox, cloud):
    group = cloud.create_outside(sandbox, "theirs")
    sandbox.clear_log()
    stack.write(Program(lookups={"found": group.id}))

    assert stack.up().operations == {"found": "read"}
    found = stack.exports()["found"]
    assert (found["id"], found["name"], found["cloud"]) == (group.id, "theirs", cloud.name)

    stack.destroy()
    assert sandbox.writes() == []
