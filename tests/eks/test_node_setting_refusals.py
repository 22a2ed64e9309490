"""What EC2 would refuse only at launch, or the kubelet at its start, fails in the preview."""

import pytest

from eks.templates import BASE, IN_PLACE, KEY, ONE_ZONE, custom_image
from support import sandbox_eks as seeded
from support.checks import assert_mentions, assert_refused_unless_the_run_mends_it

MAX_PODS = {"kubelet": {"maxPods": 50}}
RESERVED = {"capacityReservation": {"id": seeded.RESERVATION}}
BOUNDED = {"nodeRole": {"permissionsBoundaryArn": f"arn:aws:iam::{seeded.ACCOUNT}:policy/limit"}}

# The block, the other inputs, and what the error says.
REFUSALS = [
    (MAX_PODS | {"launchTemplate": {"name": "own"}}, {}, ["eks.kubelet", "remove eks.launchTemplate"]),
    ({"rootVolume": {"iops": 16_000}}, {}, ["eks.rootVolume.iops", "raise diskSizeGb to 32"]),
    ({"rootVolume": {"iops": 100}}, {}, ["eks.rootVolume.iops", "from 3000"]),
    (
        {"rootVolume": {"type": "gp2", "iops": 3000, "throughput": 125}},
        {},
        ["rootVolume.iops", "rootVolume.throughput"],
    ),
    ({"rootVolume": {"type": "io1"}}, {}, ["eks.rootVolume.iops", "required"]),
    ({"rootVolume": {"throughput": 1000}}, {}, ["eks.rootVolume.throughput", "4000 IOPS"]),
    ({"rootVolume": {"type": "st1"}}, {"diskSizeGb": 200}, ["eks.rootVolume.type", "boot"]),
    ({"rootVolume": {"encrypted": False, "kmsKeyId": KEY}}, {}, ["eks.rootVolume.kmsKeyId"]),
    ({"volumes": [{"deviceName": "/dev/xvdf", "sizeGb": 10, "type": "io1", "iops": 600}]}, {}, ["volumes[0].iops"]),
    ({"volumes": [{"deviceName": "/dev/xvda"}]}, {}, ["volumes[0].deviceName", "volumes[0].sizeGb"]),
    ({"volumes": [{"deviceName": "/dev/xvdb", "sizeGb": 9}], "amiType": "BOTTLEROCKET_x86_64"}, {}, ["own disk"]),
    ({"attachClusterSecurityGroup": False}, {}, ["eks.attachClusterSecurityGroup", "no security group"]),
    ({"efa": True}, {}, ["eks.efa", "m5.large has no"]),
    ({"placementGroup": seeded.CLUSTER_PLACEMENT}, {}, ["eks.placementGroup", "availabilityZones"]),
    (RESERVED, {}, ["eks.capacityReservation.id", "is in us-east-1a"]),
    (RESERVED | ONE_ZONE, {"instanceTypes": ["c5.large"]}, ["instanceTypes", "m5.large"]),
    (RESERVED | ONE_ZONE, {"capacityType": "SPOT"}, ["eks.capacityReservation", "Spot"]),
    (RESERVED | ONE_ZONE, {"capacityType": "CAPACITY_BLOCK"}, ["capacityType", "ON_DEMAND"]),
    ({"capacityReservation": {"id": "cr-0"}}, {}, ["eks.capacityReservation.id", "no reservation"]),
    ({"imageId": seeded.NEWER_IMAGE}, {"version": "1.34"}, ["eks.imageFamily", "version: cannot"]),
    (custom_image("AL2023") | {"imageId": "ami-0"}, {}, ["eks.imageId", "no AMI"]),
    (custom_image("AL2023"), {"instanceTypes": ["m7g.large"]}, ["eks.imageId", "m7g.large"]),
    (custom_image("WINDOWS") | {"imageFamily": "AL2023"}, {}, ["eks.imageFamily", "Windows"]),
    (custom_image("CUSTOM"), {"diskSizeGb": 20}, ["diskSizeGb", "30"]),
    (MAX_PODS | {"amiType": "WINDOWS_CORE_2022_x86_64"}, {}, ["eks.kubelet", "eks.imageId"]),
    ({"kubelet": {"kubeReserved": {"ram": "1Gi", "cpu": "1GB"}}}, {}, ["kubeReserved.ram", "kubeReserved.cpu"]),
    ({"kubelet": {"evictionSoft": {"memory.available": "1Gi"}}}, {}, ["evictionSoftGracePeriod"]),
    ({"kubelet": {"evictionSoftGracePeriod": {"memory.available": "90"}}}, {}, ["GracePeriod", "duration"]),
    ({"kubelet": {"kubeReserved": {"memory": "10%"}}}, {}, ["kubeReserved.memory", "quantity"]),
    (custom_image("AL2023") | {"kubelet": {"nodeLabels": {"node-role.kubernetes.io/a": "b"}}}, {}, ["reserved"]),
    ({"userData": "H4sIAAAAAAACA0tNzshXyMjkAgCJEaO0CAAAAA=="}, {}, ["eks.userData", "gzip: false"]),
    ({"kubelet": {"imageGcHighThresholdPercent": 70}}, {}, ["imageGcLowThresholdPercent", "80"]),
    ({"kubelet": {"nodeLabels": {"a": "1"}}}, {}, ["eks.kubelet.nodeLabels", "use labels"]),
    (custom_image("WINDOWS") | {"kubelet": {"nodeLabels": {"a": "1' ; exit '"}}}, {}, ["nodeLabels.a", "letters"]),
    (BOUNDED | {"nodeRoleArn": seeded.NODE_ROLE_ARN}, {}, ["eks.nodeRole", "remove eks.nodeRoleArn"]),
    ({"nodeRole": {"extraPolicyArns": ["ReadOnly"], "tags": {"a": "#"}}}, {}, ["extraPolicyArns[0]", "tags.a"]),
]


@pytest.mark.parametrize(("block", "inputs", "words"), REFUSALS, ids=[" ".join(words) for *_, words in REFUSALS])
def test_the_preview_refuses(resource, cloud, block, inputs, words):
    assert_mentions(resource.preview(cloud.inputs(block, **inputs), fails=True).problems, *words)


def test_a_roll_is_checked_like_a_create(resource, sandbox, cloud, template):
    resource.up(cloud.inputs(BASE, **IN_PLACE))
    sandbox.clear_log()
    bad = cloud.inputs({"rootVolume": {"iops": 16_000}, "efa": True, "userData": "#" * 17_000}, **IN_PLACE)

    for command in (resource.preview, resource.up):
        assert_mentions(command(bad, fails=True).problems, "eks.rootVolume.iops", "eks.efa", "eks.userData")
    assert sandbox.writes() == []


def test_a_placement_group_may_be_made_by_the_same_run(resource, sandbox, cloud):
    assert_refused_unless_the_run_mends_it(
        resource, sandbox, cloud.inputs({"placementGroup": "new"}), "eks.placementGroup"
    )
