"""The detailed diff, and what Read answers for a group that is gone."""

import pytest

from support.plugin import Object


def test_each_changed_key_has_its_own_path_and_kind(resource, cloud):
    resource.up(cloud.inputs(maxSize=3, labels={"tier": "web", "team": "shop", "kept": "yes"}))

    run = resource.preview(cloud.inputs(maxSize=4, labels={"tier": "db", "example.com/role": "api", "kept": "yes"}))

    assert run.diff == {
        "maxSize": "update",
        "labels.tier": "update",
        "labels.team": "delete",
        'labels["example.com/role"]': "add",
    }


def test_only_the_field_that_forces_a_replacement_is_marked_so(resource, cloud):
    resource.up(cloud.inputs(maxSize=3))

    diff = resource.preview(cloud.inputs(maxSize=4, **cloud.replacement)).diff

    assert diff.pop("maxSize") == "update"
    assert {path.split("[")[0] for path in diff} == set(cloud.replacement)
    assert set(diff.values()) == {"update-replace"}


@pytest.mark.clouds("eks")
def test_a_path_reaches_inside_a_block_and_quotes_an_odd_key(resource, cloud):
    resource.up(cloud.inputs(tags={"kept": "yes"}))

    changed = cloud.inputs(block={"updateStrategy": "MINIMAL"}, tags={"kept": "yes", "a.b c": "1"})

    assert set(resource.preview(changed).diff) == {"eks.updateStrategy", 'tags["a.b c"]'}


def test_check_is_idempotent(plugin, cloud):
    typed = cloud.inputs(maxSize="5", taints=[{"key": "tier", "effect": "no-schedule"}])
    checked = plugin.check(typed).inputs

    assert plugin.check(checked, checked).inputs == checked
    assert plugin.check(typed, checked).inputs == checked


def test_reading_a_group_that_is_gone_gives_a_wholly_empty_answer(plugin, sandbox, cloud):
    group = cloud.create_outside(sandbox, "legacy")
    sandbox.delete_group(group.id)

    assert plugin.read(Object(group.id, None)) == Object("", None, None)
