"""Which subnets a group gets, and that they stay."""

import pytest

from support import sandbox_eks as seeded
from support.checks import assert_mentions, assert_settled

PRIVATE, PUBLIC, ISOLATED = seeded.PRIVATE_SUBNETS, seeded.PUBLIC_SUBNETS, seeded.ISOLATED_SUBNETS


def subnets(sandbox):
    return sorted(sandbox.group().raw["subnets"])


def selecting(cloud, **selection):
    return cloud.inputs(block={"subnetSelection": selection})


def test_the_default_is_the_clusters_own_private_subnets(resource, sandbox, cloud):
    resource.up(cloud.inputs())

    assert sorted(resource.outputs["eks"]["subnetIds"]) == subnets(sandbox) == PRIVATE[:2]


def test_a_cluster_without_private_subnets_falls_back_on_its_vpcs(resource, sandbox, cloud):
    sandbox.eks.put_cluster(subnets=PUBLIC)
    sandbox.eks.put_subnet("subnet-elsewhere", vpc="vpc-other")
    sandbox.eks.put_route_table("rtb-other", vpc="vpc-other", default_route="nat-other", main=True)
    sandbox.eks.set_page_size(2)

    resource.up(cloud.inputs())

    assert subnets(sandbox) == PRIVATE


@pytest.mark.parametrize("table", [{"subnets": PRIVATE, "default_route": "tgw-hub"}, {"default_route": "nat-main"}])
def test_a_transit_gateway_or_the_main_table_makes_a_subnet_private(resource, sandbox, cloud, table):
    sandbox.eks.put_route_table("rtb-private")
    sandbox.eks.put_route_table("rtb-isolated", main=True, **table)

    resource.up(cloud.inputs())

    assert subnets(sandbox) == PRIVATE[:2]


def test_public_and_isolated_subnets_are_never_taken_unasked(resource, sandbox, cloud):
    sandbox.eks.put_route_table("rtb-private", subnets=PRIVATE)

    assert_mentions(resource.preview(cloud.inputs(), fails=True).problems, "private", "subnetIds")
    resource.up(cloud.inputs(), fails=True)
    assert sandbox.writes() == []


@pytest.mark.parametrize(("kind", "tier"), [("public", PUBLIC), ("ISOLATED", ISOLATED), ("PRIVATE", PRIVATE)])
def test_a_selection_by_type_and_zone(resource, sandbox, cloud, kind, tier):
    declared = selecting(cloud, type=kind, availabilityZones=["us-east-1a", "us-east-1c"])

    resource.up(declared)

    assert subnets(sandbox) == [tier[0], tier[2]]
    assert_settled(resource, declared)


def test_a_selection_by_group_name_reads_the_cdks_tags(resource, sandbox, cloud):
    for name in ("subnet-batch-1", "subnet-batch-2"):
        sandbox.eks.put_subnet(name, tags={"aws-cdk:subnet-name": "batch", "aws-cdk:subnet-type": "Private"})

    resource.up(selecting(cloud, groupName="batch"))

    assert subnets(sandbox) == ["subnet-batch-1", "subnet-batch-2"]


def test_one_subnet_a_zone(resource, sandbox, cloud):
    sandbox.eks.put_subnet("subnet-isolated-a2")

    resource.up(selecting(cloud, type="ISOLATED", onePerAz=True))

    assert len(subnets(sandbox)) == len(sandbox.group().zones) == 3


@pytest.mark.parametrize(
    "block",
    [
        {"subnetSelection": {"groupName": "nothing"}},
        {"subnetSelection": {"availabilityZones": ["us-east-1z"]}},
        {"subnetSelection": {"type": "PRIVATE"}, "subnetIds": PRIVATE},
        {"subnetIds": ["subnet-missing"]},
        {"subnetIds": ["subnet-elsewhere"]},
    ],
    ids=str,
)
def test_subnets_that_cannot_work_fail_the_preview(resource, sandbox, cloud, block):
    sandbox.eks.put_subnet("subnet-elsewhere", vpc="vpc-other")

    assert_mentions(resource.preview(cloud.inputs(block=block), fails=True).problems, "eks.subnet")


def test_given_subnets_are_a_set_whose_change_replaces(resource, cloud):
    resource.up(cloud.inputs(block={"subnetIds": PRIVATE}))

    assert_settled(resource, cloud.inputs(block={"subnetIds": PRIVATE[::-1]}))
    assert resource.preview(cloud.inputs(block={"subnetIds": PRIVATE[:1]})).operation == "replace"


def test_spelling_out_the_inferred_values_replaces_nothing(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    inferred = {key: resource.outputs["eks"][key] for key in ("subnetIds", "amiType", "nodeRoleArn", "releaseVersion")}
    sandbox.clear_log()

    resource.up(cloud.inputs(block=inferred))
    resource.up(cloud.inputs())

    assert sandbox.writes() == []


def test_a_later_change_in_the_vpc_moves_neither_the_group_nor_its_successor(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.eks.put_cluster(subnets=PRIVATE)

    assert_settled(resource, cloud.inputs())
    resource.up(cloud.inputs(**cloud.replacement))

    assert subnets(sandbox) == PRIVATE[:2]


def test_another_selection_moves_the_successor(resource, sandbox, cloud):
    resource.up(cloud.inputs())

    assert resource.up(selecting(cloud, type="ISOLATED")).operation == "replace"
    assert subnets(sandbox) == ISOLATED


def test_a_successor_in_another_vpc_finds_its_own_subnets(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.eks.put_subnet("subnet-elsewhere", vpc="vpc-other")
    sandbox.eks.put_route_table("rtb-other", vpc="vpc-other", default_route="nat-other", main=True)
    staging = sandbox.eks.put_cluster("staging", vpc="vpc-other", subnets=["subnet-elsewhere"])

    resource.up(cloud.inputs(block={"cluster": staging}))

    assert subnets(sandbox) == ["subnet-elsewhere"]
