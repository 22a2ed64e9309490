"""Each input reaches EKS, returns to its default, or is refused under EKS's rules."""

import pytest

from support import sandbox_eks as seeded
from support.checks import assert_mentions, assert_settled

SSH = {"sshKeyName": "ops", "sourceSecurityGroupIds": ["sg-0123456789abcdef0"]}
REFUSED = {
    "an empty label value": ({"labels": {"tier": ""}}, ["labels", "tier", "empty"]),
    "a reserved label": ({"labels": {"eks.amazonaws.com/tier": "web"}}, ["labels", "eks.amazonaws.com"]),
    "a long label key": ({"labels": {f"{'a' * 40}.example.com/{'b' * 20}": "web"}}, ["labels", "63"]),
    "a reserved tag": ({"tags": {"AWS:team": "shop"}}, ["tags", "aws:"]),
    "too many tags": ({"tags": {f"t{n}": "x" for n in range(51)}}, ["tags", "50"]),
    "too many taints": ({"taints": [{"key": f"t{n}", "effect": "NoSchedule"} for n in range(51)]}, ["taints", "50"]),
    "two limits": ({"upgrade": {"maxUnavailable": 1, "maxUnavailablePercentage": 9}}, ["maxUnavailablePercentage"]),
    "a limit over the size": ({"upgrade": {"maxUnavailable": 3}}, ["maxUnavailable", "maxSize"]),
    "a limit of zero": ({"upgrade": {"maxUnavailable": 0}}, ["maxUnavailable"]),
    "a capacity block alone": ({"capacityType": "CAPACITY_BLOCK"}, ["launchTemplate"]),
    "ssh for the world": ({"block": {"remoteAccess": {"sshKeyName": "ops"}}}, ["remoteAccess", "allowFromAnywhere"]),
    "a role's name": ({"block": {"nodeRoleArn": "demo-nodes"}}, ["nodeRoleArn", "ARN"]),
    "two regions": ({"block": {"region": "eu-west-1"}}, ["region", seeded.REGION]),
}


def test_every_field_reaches_the_create_and_comes_back(resource, sandbox, cloud):
    block = {
        "nodeRoleArn": seeded.NODE_ROLE_ARN,
        "subnetIds": seeded.PRIVATE_SUBNETS[:1],
        "amiType": "AL2023_x86_64_NVIDIA",
        "releaseVersion": sandbox.eks.releases("1.33")[0],
        "remoteAccess": SSH,
        "updateStrategy": "MINIMAL",
    }
    portable = {
        "name": "web",
        "instanceTypes": ["p5.48xlarge", "g4dn.xlarge"],
        "minSize": 1,
        "desiredSize": 3,
        "maxSize": 5,
        "diskSizeGb": 80,
        "capacityType": "SPOT",
        "labels": {"tier": "web"},
        "taints": [{"key": "tier", "value": "web", "effect": "NoExecute"}],
        "tags": {"team": "shop"},
        "version": "1.33",
        "autoRepair": True,
        "upgrade": {"maxUnavailable": 2},
    }

    resource.up(cloud.inputs(block, **portable))

    sent = sandbox.requests("CreateNodegroup")[0].json()
    del sent["clientRequestToken"]
    assert sent.pop("labels")["tier"] == "web"
    assert sent == {
        "nodegroupName": "web",
        "nodeRole": seeded.NODE_ROLE_ARN,
        "subnets": block["subnetIds"],
        "amiType": block["amiType"],
        "releaseVersion": block["releaseVersion"],
        "remoteAccess": {"ec2SshKey": "ops", "sourceSecurityGroups": SSH["sourceSecurityGroupIds"]},
        "instanceTypes": portable["instanceTypes"],
        "scalingConfig": {"minSize": 1, "desiredSize": 3, "maxSize": 5},
        "diskSize": 80,
        "capacityType": "SPOT",
        "taints": [{"key": "tier", "value": "web", "effect": "NO_EXECUTE"}],
        "tags": {"team": "shop"},
        "version": "1.33",
        "nodeRepairConfig": {"enabled": True},
        "updateConfig": {"maxUnavailable": 2, "updateStrategy": "MINIMAL"},
    }
    assert {key: resource.outputs[key] for key in portable} == portable
    assert {key: resource.outputs["eks"][key] for key in block} == block
    assert_settled(resource, cloud.inputs(block, **portable))


def test_the_outputs_tell_where_the_group_is_and_how_it_does(resource, sandbox, cloud):
    outputs = resource.up(cloud.inputs()).outputs

    group = sandbox.group()
    assert [outputs[key] for key in ("cloud", "status", "cloudStatus", "currentSize")] == ["eks", "ACTIVE", "ACTIVE", 2]
    assert outputs["createdAt"] <= outputs["updatedAt"]
    assert outputs["eks"]["arn"] == group.id
    assert outputs["eks"]["autoScalingGroupNames"] == [group.raw["resources"]["autoScalingGroups"][0]["name"]]


@pytest.mark.parametrize(("given", "words"), REFUSED.values(), ids=REFUSED)
def test_what_eks_would_refuse_fails_the_preview(resource, cloud, given, words):
    assert_mentions(resource.preview(cloud.inputs(**given), fails=True).problems, *words)


def test_a_label_that_the_kubelet_may_set_is_accepted(resource, cloud):
    assert resource.preview(cloud.inputs(labels={"node.kubernetes.io/pool": "web"})).operation == "create"


def test_ssh_for_the_world_can_be_asked_for(resource, sandbox, cloud):
    declared = cloud.inputs(block={"remoteAccess": {"sshKeyName": "ops", "allowFromAnywhere": True}})

    resource.up(declared)

    assert sandbox.group().raw["remoteAccess"] == {"ec2SshKey": "ops"}
    assert_settled(resource, declared)


@pytest.mark.parametrize(
    "given",
    [
        {"diskSizeGb": 50},
        {"capacityType": "spot"},
        {"instanceTypes": ["m5.large", "m5a.large"]},
        {"block": {"remoteAccess": SSH}},
    ],
    ids=str,
)
def test_a_fixed_field_replaces_when_it_is_set_and_when_it_is_removed(resource, cloud, given):
    resource.up(cloud.inputs())

    assert resource.up(cloud.inputs(**given)).operation == "replace"
    assert_settled(resource, cloud.inputs(**given))
    assert resource.preview(cloud.inputs()).operation == "replace"


def test_spelling_out_the_defaults_of_eks_writes_nothing(resource, sandbox, cloud):
    resource.up(cloud.inputs(instanceTypes=None))
    sandbox.clear_log()
    defaults = {"instanceTypes": ["t3.medium"], "diskSizeGb": 20, "autoRepair": False, "upgrade": {"maxUnavailable": 1}}

    resource.up(cloud.inputs(block={"updateStrategy": "DEFAULT"}, **defaults))
    resource.up(cloud.inputs(instanceTypes=None))

    assert sandbox.writes() == []


@pytest.mark.parametrize(
    ("given", "field", "key", "value", "default"),
    [
        ({"autoRepair": True}, "nodeRepairConfig", "enabled", True, False),
        ({"upgrade": {"maxUnavailable": 2}}, "updateConfig", "maxUnavailable", 2, 1),
        ({"upgrade": {"maxUnavailablePercentage": 50}}, "updateConfig", "maxUnavailablePercentage", 50, None),
        ({"block": {"updateStrategy": "minimal"}}, "updateConfig", "updateStrategy", "MINIMAL", "DEFAULT"),
    ],
    ids=["autoRepair", "maxUnavailable", "maxUnavailablePercentage", "updateStrategy"],
)
def test_a_live_setting_is_set_and_returns_to_its_default(resource, sandbox, cloud, given, field, key, value, default):
    resource.up(cloud.inputs())
    nodes = sandbox.group().nodes

    for declared, expected in ((cloud.inputs(**given), value), (cloud.inputs(), default)):
        resource.up(declared)

        assert sandbox.group().raw[field].get(key, default) == expected
        assert_settled(resource, declared)
    assert sandbox.group().nodes == nodes


def test_a_new_limit_keeps_the_update_strategy(resource, sandbox, cloud):
    minimal = {"updateStrategy": "MINIMAL"}
    resource.up(cloud.inputs(minimal))

    resource.up(cloud.inputs(minimal, upgrade={"maxUnavailablePercentage": 50}))

    assert sandbox.group().raw["updateConfig"] == {"maxUnavailablePercentage": 50, **minimal}


def test_the_size_and_the_limit_shrink_together(resource, sandbox, cloud):
    resource.up(cloud.inputs(desiredSize=5, upgrade={"maxUnavailable": 4}))

    resource.up(cloud.inputs(desiredSize=2, upgrade={"maxUnavailable": 2}))

    assert (sandbox.group().max, sandbox.group().raw["updateConfig"]["maxUnavailable"]) == (2, 2)


@pytest.mark.parametrize("force", [None, True])
def test_a_roll_is_forced_only_on_request_and_follows_its_new_limit(resource, sandbox, cloud, force):
    resource.up(cloud.inputs(version="1.33"))
    sandbox.clear_log()

    resource.up(cloud.inputs(version="1.34", upgrade={"maxUnavailable": 2, "force": force}))

    limit, roll = sandbox.writes()
    assert limit.json()["updateConfig"]["maxUnavailable"] == 2
    assert roll.json().get("force", False) == bool(force)


def test_tags_change_through_the_tag_calls_alone(resource, sandbox, cloud):
    resource.up(cloud.inputs(tags={"team": "shop", "cost centre/a&b": "7", "kept": ""}))
    sandbox.clear_log()

    for tags in ({"team": "batch", "kept": "", "k8s.io/cluster-autoscaler/enabled": "true"}, {}):
        resource.up(cloud.inputs(tags=tags))

        assert sandbox.group().tags == tags
        assert_settled(resource, cloud.inputs(tags=tags))
    assert {write.operation for write in sandbox.writes()} == {"TagResource", "UntagResource"}


def test_a_tag_that_aws_adds_is_no_drift(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.edit_group(resource.id, tags={"aws:cloudformation:stack-name": "legacy"})

    assert_settled(resource, cloud.inputs())


def test_a_degraded_group_shows_its_issue_and_is_no_diff(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.eks.set_health(resource.id, "AsgInstanceLaunchFailures", "no capacity")

    run = resource.refresh()

    assert run.outputs["status"] == "DEGRADED"
    assert_mentions(run.warnings, "AsgInstanceLaunchFailures", "no capacity")
    assert resource.up(cloud.inputs(tags={"team": "shop"})).operation == "update"
