"""A second `up` does nothing, and real drift is still seen."""

import pytest

from support.checks import assert_mentions, assert_settled

TAINTS = [
    {"key": "tier", "value": "web", "effect": "NoSchedule"},
    {"key": "tier", "value": "web", "effect": "PreferNoSchedule"},
    {"key": "example.com/dedicated", "effect": "NoSchedule"},
    {"key": "batch", "value": "nightly", "effect": "NoExecute"},
]
has_versions = pytest.mark.clouds(where=lambda cloud: cloud.older_version)


def test_the_least_program_settles_without_a_write(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.clear_log()

    assert_settled(resource, cloud.inputs())
    assert resource.up(cloud.inputs()).operation == "same"

    assert sandbox.writes() == []


def test_an_unchanged_program_calls_no_cloud(resource, sandbox, cloud):
    declared = cloud.inputs(labels={"tier": "web"}, taints=TAINTS)
    resource.up(declared)
    sandbox.clear_log()

    assert resource.up(declared).operation == "same"
    assert sandbox.requests() == []


def test_the_providers_own_label_is_neither_an_input_nor_an_output(resource, cloud):
    resource.up(cloud.inputs(labels={"tier": "web"}))
    assert resource.outputs["labels"] == {"tier": "web"}

    refresh = resource.refresh()
    assert refresh.inputs["labels"] == refresh.outputs["labels"] == {"tier": "web"}


def test_the_order_of_taints_is_no_diff(resource, cloud):
    resource.up(cloud.inputs(taints=TAINTS))

    assert resource.preview(cloud.inputs(taints=TAINTS[::-1])).operation == "same"
    assert_settled(resource, cloud.inputs(taints=TAINTS))


@pytest.mark.parametrize("empty", [{"labels": {}}, {"taints": []}, {"tags": {}}, {"upgrade": {}}], ids=str)
def test_empty_is_the_same_as_absent(resource, cloud, empty):
    resource.up(cloud.inputs(**empty))

    assert_settled(resource, cloud.inputs(**empty))
    assert resource.preview(cloud.inputs()).operation == "same"


def test_an_empty_taint_value_is_the_same_as_none(resource, cloud):
    taint = {"key": "dedicated", "effect": "NoSchedule"}
    resource.up(cloud.inputs(taints=[taint | {"value": ""}]))

    assert_settled(resource, cloud.inputs(taints=[taint | {"value": ""}]))
    assert resource.preview(cloud.inputs(taints=[taint])).operation == "same"


def test_spelling_out_a_default_touches_no_group(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.clear_log()
    spelt = cloud.inputs(desiredSize=2, capacityType="ON_DEMAND", version=cloud.current_version, waitForReady=True)

    resource.up(spelt)

    assert sandbox.writes() == []
    assert_settled(resource, spelt)


def test_a_taint_changed_outside_is_seen_and_repaired(resource, sandbox, cloud):
    declared = cloud.inputs(taints=TAINTS[:1])
    resource.up(declared)
    sandbox.edit_group(resource.id, taints=[{"key": "tier", "value": "db", "effect": "NoExecute"}])

    assert resource.refresh().operation == "update"
    assert resource.up(declared).operation == "update"

    assert sandbox.group().taints == TAINTS[:1]
    assert_settled(resource, declared)


def test_labels_changed_outside_are_seen_and_repaired(resource, sandbox, cloud):
    labels = {"tier": "web", "team": "shop"}
    resource.up(cloud.inputs(labels=labels))
    sandbox.edit_group(resource.id, labels={"tier": "db", "stray": "yes"})

    assert resource.refresh().diff == {"labels.tier": "update", "labels.team": "delete", "labels.stray": "add"}
    resource.up(cloud.inputs(labels=labels))

    assert cloud.own_labels(sandbox.group()) == labels
    assert_settled(resource, cloud.inputs(labels=labels))


def test_ignored_labels_keep_what_was_set_outside(resource, sandbox, cloud):
    resource.up(cloud.inputs(labels={"tier": "web"}))
    sandbox.edit_group(resource.id, labels=sandbox.group().labels | {"tier": "db"})

    resource.up(cloud.inputs(labels={"tier": "web"}, desiredSize=3), ignore_changes=["labels"])

    assert sandbox.group().size == 3
    assert cloud.own_labels(sandbox.group()) == {"tier": "db"}


@has_versions
def test_an_upgrade_outside_is_no_diff_and_is_never_undone(resource, sandbox, cloud):
    declared = cloud.inputs(version=cloud.older_version)
    with cloud.before_cluster_upgrade(sandbox):
        resource.up(declared)
    cloud.upgrade_outside(sandbox, sandbox.group())
    upgraded = sandbox.group()

    resource.refresh()
    assert resource.preview(declared).operation == "same"
    resource.up(declared | {"labels": {"tier": "web"}})

    assert upgraded.version.startswith(cloud.current_version)
    assert (sandbox.group().version, sandbox.group().nodes) == (upgraded.version, upgraded.nodes)


@has_versions
def test_an_unpinned_group_behind_its_control_plane_does_not_roll(resource, sandbox, cloud):
    with cloud.before_cluster_upgrade(sandbox):
        resource.up(cloud.inputs(version=cloud.older_version))
    before = sandbox.group()

    resource.up(cloud.inputs(labels={"tier": "web"}))

    assert (sandbox.group().version, sandbox.group().nodes) == (before.version, before.nodes)
    assert_settled(resource, cloud.inputs(labels={"tier": "web"}))


@has_versions
@pytest.mark.clouds(where=lambda cloud: not cloud.downgrades)
def test_lowering_the_version_is_never_a_silent_success(resource, sandbox, cloud):
    resource.up(cloud.inputs(version=cloud.current_version))
    nodes = sandbox.group().nodes

    run = resource.up(cloud.inputs(version=cloud.older_version), fails=True)

    assert_mentions(run.problems, "version", cloud.current_version)
    assert sandbox.group().nodes == nodes


def test_rotated_credentials_change_no_group(resource, engine, sandbox, cloud):
    engine.config = cloud.settings(sandbox.url)
    resource.up(cloud.inputs())

    engine.config = cloud.rotated_settings(sandbox)
    cloud.expire_credentials(sandbox)

    assert resource.up(cloud.inputs()).operation == "same"
    assert_settled(resource, cloud.inputs())


def test_state_from_an_older_provider_gives_no_diff(resource, engine, cloud):
    resource.up(cloud.inputs())
    engine.saved_config["version"] = "0.0.1"
    for newer_output in ("cloudStatus", "createdAt", "updatedAt"):
        resource.outputs.pop(newer_output, None)
    resource.outputs["retiredOutput"] = "kept by an older version"

    assert_settled(resource, cloud.inputs())


def test_an_imported_group_settles_by_every_id(resource, sandbox, cloud):
    group = cloud.create_outside(sandbox, "legacy")
    sandbox.clear_log()

    for id in cloud.import_ids(group):
        resource.state.current = None
        program = resource.import_(id).inputs

        assert resource.id == group.id
        assert "name" not in program
        assert_settled(resource, program)
        assert_settled(resource, cloud.inputs())
    assert sandbox.writes() == []
