"""The cluster autoscaler learns every taint of an empty group: from EKS if it has a value, and else from a tag."""

import pytest

from support.checks import assert_mentions, assert_settled

PREFIX = "k8s.io/cluster-autoscaler/node-template/taint/"
GPU = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
TIER = {"key": "tier", "value": "web", "effect": "NoSchedule"}
AT_ZERO = {"minSize": 0, "desiredSize": 0, "maxSize": 4}


def tagged_taints(sandbox, cloud):
    (group,) = cloud.client(sandbox, "autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    return {tag["Key"].removeprefix(PREFIX): tag["Value"] for tag in group["Tags"] if tag["Key"].startswith(PREFIX)}


@pytest.mark.parametrize("waits", [True, False])
def test_the_tags_follow_the_taints_without_a_value(resource, sandbox, cloud, waits):
    resource.up(cloud.inputs(**AT_ZERO, taints=[GPU, TIER], waitForReady=waits))
    assert tagged_taints(sandbox, cloud) == {"nvidia.com/gpu": ":NoSchedule"}

    inputs = cloud.inputs(**AT_ZERO, taints=[{"key": "batch", "value": "", "effect": "PreferNoSchedule"}])
    resource.up(inputs)

    assert tagged_taints(sandbox, cloud) == {"batch": ":PreferNoSchedule"}
    assert_settled(resource, inputs)


def test_a_group_gets_the_tag_when_it_may_first_be_empty_and_so_does_its_successor(resource, sandbox, cloud):
    resource.up(cloud.inputs(minSize=1, maxSize=4, taints=[GPU]))
    assert sandbox.requests("CreateOrUpdateTags") == []

    for change in ({}, cloud.replacement):
        resource.up(cloud.inputs(minSize=0, maxSize=4, taints=[GPU], **change))
        assert tagged_taints(sandbox, cloud) == {"nvidia.com/gpu": ":NoSchedule"}


def test_without_the_permission_the_group_is_made_with_a_warning(resource, sandbox, cloud):
    sandbox.fault("forbidden", "CreateOrUpdateTags", times=None)

    run = resource.up(cloud.inputs(**AT_ZERO, taints=[GPU]))

    assert_mentions(run.warnings, "cluster autoscaler", "autoscaling:CreateOrUpdateTags")
