"""Generated names, and the modes of `pulumi:autonaming`."""

import re

import pytest

from support.checks import assert_mentions, assert_settled
from support.resource import Resource


def test_the_name_is_the_resources_with_a_suffix_from_the_seed(plugin, cloud):
    first, again, other = (plugin.check(cloud.inputs(), seed=seed * 32).inputs["name"] for seed in (b"a", b"a", b"b"))

    assert re.fullmatch(rf"workers{cloud.name_separator}\w{{4,8}}", first)
    assert first == again != other


@pytest.mark.parametrize(
    "name", ["My Workers/eu.west", "-workers", "größe", "日本", "w" * 200], ids=lambda name: name[:20]
)
def test_any_resource_name_is_made_legal(engine, sandbox, cloud, name):
    resource = Resource(engine, name)

    resource.up(cloud.inputs())

    assert resource.outputs["name"] == sandbox.group().name


@pytest.mark.parametrize("mode", ["PROPOSE", "ENFORCE"])
def test_a_proposed_name_is_used_and_then_kept(resource, sandbox, cloud, mode):
    first, later = (f"shop{cloud.name_separator}{suffix}" for suffix in (1234, 5678))

    resource.up(cloud.inputs(), autonaming=(mode, first))

    assert sandbox.group().name == first
    assert_settled(resource, cloud.inputs(), autonaming=(mode, later))


def test_an_illegal_proposal_is_adjusted(resource, sandbox, cloud):
    resource.up(cloud.inputs(), autonaming=("PROPOSE", "shop.prod/1234"))

    assert re.fullmatch("shop.?prod.?1234", sandbox.group().name)


def test_an_illegal_enforced_name_is_refused(resource, cloud):
    assert_mentions(resource.preview(cloud.inputs(), autonaming=("ENFORCE", "shop/1234"), fails=True).problems, "name")


def test_disabled_autonaming_needs_a_name(resource, cloud):
    assert_mentions(resource.preview(cloud.inputs(), autonaming=("DISABLE", ""), fails=True).problems, "name")


@pytest.mark.parametrize("mode", ["PROPOSE", "ENFORCE", "DISABLE"])
def test_a_given_name_beats_every_mode(plugin, cloud, mode):
    checked = plugin.check(cloud.inputs(name="web"), autonaming=(mode, "shop-1234"))

    assert (checked.inputs["name"], checked.failures) == ("web", [])
