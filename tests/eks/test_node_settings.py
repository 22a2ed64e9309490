"""Each node setting arrives in a generated launch template, and reads back from it."""

import pytest

from eks import templates
from eks.templates import BASE, EVERY_SETTING, IN_PLACE, KEY, ONE_ZONE, REPLACE, custom_image, disks, instance_tags
from support import sandbox_eks as seeded
from support.checks import assert_mentions, assert_settled
from support.values import Secret, has_secret, revealed

SAFE_DISK = {"VolumeSize": 20, "VolumeType": "gp3", "Encrypted": True, "DeleteOnTermination": True}
SSH = {"remoteAccess": {"sshKeyName": "ops"}}


def edit_in_console(sandbox, cloud, **data):
    """Make a version from the group's, and roll the group to it."""
    group, ec2 = sandbox.group(), cloud.client(sandbox, "ec2")
    current = group.raw["launchTemplate"]
    made = ec2.create_launch_template_version(
        LaunchTemplateId=current["id"], SourceVersion=current["version"], LaunchTemplateData=data
    )
    reference = {"id": current["id"], "version": str(made["LaunchTemplateVersion"]["VersionNumber"])}
    cloud.client(sandbox).update_nodegroup_version(
        clusterName=seeded.CLUSTER, nodegroupName=group.name, launchTemplate=reference
    )
    sandbox.wait_until(lambda: sandbox.group().raw["launchTemplate"]["version"] == reference["version"])


@pytest.mark.parametrize("language", ["typescript"])
def test_with_the_real_cli_settings_arrive_drift_and_leave(stack, sandbox, cloud, ec2, template):
    stack.declare(cloud.inputs(EVERY_SETTING | SSH, diskSizeGb=80, **IN_PLACE))
    stack.up()
    templates.assert_has_every_setting(template(), seeded.CLUSTER_SECURITY_GROUP)
    assert "hunter2" not in stack.state_text()
    stack.refresh("--expect-no-changes")
    stack.up("--expect-no-changes")

    edit_in_console(sandbox, cloud, MetadataOptions={"HttpTokens": "optional", "HttpPutResponseHopLimit": 2})
    assert stack.refresh().operations == {"workers": "update"}
    assert stack.up().operations == {"workers": "update"}
    assert template()["MetadataOptions"]["HttpTokens"] == "required"

    stack.declare(cloud.inputs(BASE | SSH, diskSizeGb=80, **IN_PLACE))
    stack.up()
    assert set(template()) == {"BlockDeviceMappings", "MetadataOptions", "SecurityGroupIds", "KeyName"}
    assert disks(template()) == {"/dev/xvda": SAFE_DISK | {"VolumeSize": 80}}

    stack.destroy()
    assert templates.names(ec2) == []


def test_one_setting_brings_the_safe_defaults(resource, cloud, template):
    inputs = cloud.inputs({"kubelet": {"maxPods": 50}}, tags={"team": "shop"})
    assert_mentions(resource.preview(inputs).log, "a new launch template", "encrypted gp3", "IMDSv2")

    resource.up(inputs)

    data = template()
    assert disks(data) == {"/dev/xvda": SAFE_DISK}
    assert (data["MetadataOptions"]["HttpTokens"], data["MetadataOptions"]["HttpPutResponseHopLimit"]) == (
        "required",
        1,
    )
    assert data["SecurityGroupIds"] == [seeded.CLUSTER_SECURITY_GROUP]
    assert instance_tags(data) == {kind: {"team": "shop"} for kind in ("instance", "volume", "network-interface")}
    assert "launchTemplate" not in resource.outputs["eks"]
    assert_settled(resource, inputs)


@pytest.mark.parametrize(
    ("block", "devices"),
    [
        ({}, {"/dev/xvda": 70}),
        ({"amiType": "BOTTLEROCKET_x86_64"}, {"/dev/xvdb": 70, "/dev/xvda": None}),
        ({"amiType": "WINDOWS_CORE_2022_x86_64"}, {"/dev/sda1": 70}),
        (custom_image("AL2023"), {"/dev/xvda": 70}),
        (custom_image("BOTTLEROCKET"), {"/dev/xvdb": 70, "/dev/xvda": None}),
        (custom_image("WINDOWS"), {"/dev/sda1": 70}),
        (custom_image("CUSTOM"), {"/dev/sda1": 70}),
    ],
    ids=lambda value: value.get("amiType") or value.get("imageFamily") or "",
)
def test_the_disk_is_on_the_device_of_its_family(resource, cloud, template, block, devices):
    inputs = cloud.inputs(block | {"rootVolume": {"kmsKeyId": KEY}}, diskSizeGb=70)

    resource.up(inputs)

    found = disks(template())
    assert {device: disk.get("VolumeSize") for device, disk in found.items()} == devices
    assert {(disk["Encrypted"], disk["KmsKeyId"]) for disk in found.values()} == {(True, KEY)}
    assert_settled(resource, inputs)


def test_what_needs_no_template_makes_none(resource, sandbox, cloud, ec2):
    idle = {"efa": False, "detailedMonitoring": False, "attachClusterSecurityGroup": True, "userData": ""}
    inputs = cloud.inputs(idle | {"instanceTags": {}, "kubelet": {}, "volumes": []}, tags={"a": "1"}, diskSizeGb=50)

    resource.up(inputs)

    assert (templates.names(ec2), sandbox.group().raw["diskSize"]) == ([], 50)
    assert_settled(resource, inputs)


def test_tags_reach_the_instances_unless_instance_tags_says_otherwise(resource, cloud, template):
    resource.up(cloud.inputs(BASE, tags={"team": Secret("shop")}, **IN_PLACE))
    assert has_secret(resource.outputs["eks"]["instanceTags"])

    assert "rolls the nodes: eks.instanceTags" in resource.up(cloud.inputs(BASE, tags={"team": "db"}, **IN_PLACE)).log
    assert instance_tags(template())["volume"] == {"team": "db"}

    resource.up(cloud.inputs(BASE | {"instanceTags": {}}, tags={"team": "db"}, **IN_PLACE))
    assert instance_tags(template()) == {}
    inputs = cloud.inputs(BASE | {"instanceTags": {}}, tags={"team": "web"}, **IN_PLACE)
    assert "rolls the nodes" not in resource.up(inputs).log
    assert_settled(resource, inputs)


@pytest.mark.parametrize(
    ("block", "groups"),
    [
        ({"securityGroupIds": ["sg-1"], "attachClusterSecurityGroup": False}, ["sg-1"]),
        ({"securityGroupIds": ["sg-1", seeded.CLUSTER_SECURITY_GROUP]}, [seeded.CLUSTER_SECURITY_GROUP, "sg-1"]),
    ],
)
def test_the_clusters_security_group_can_be_left_out_or_named(resource, cloud, template, block, groups):
    resource.up(cloud.inputs(block))

    assert sorted(template()["SecurityGroupIds"]) == groups
    assert_settled(resource, cloud.inputs(block))


def test_a_capacity_block_with_an_adapter_on_each_card(resource, cloud, template):
    block = {"efa": True, "capacityReservation": {"id": seeded.CAPACITY_BLOCK}, "securityGroupIds": ["sg-1"]}
    block |= ONE_ZONE | {"placementGroup": seeded.CLUSTER_PLACEMENT}
    inputs = cloud.inputs(block, instanceTypes=["p5.48xlarge"], capacityType="CAPACITY_BLOCK")

    resource.up(inputs)

    data = template()
    assert (data["InstanceType"], data["InstanceMarketOptions"]) == ("p5.48xlarge", {"MarketType": "capacity-block"})
    cards = [
        (each["NetworkCardIndex"], each["DeviceIndex"], each["InterfaceType"]) for each in data["NetworkInterfaces"]
    ]
    assert cards == [(0, 0, "efa"), *((card, 1, "efa") for card in range(1, 32))]
    assert {tuple(each["Groups"]) for each in data["NetworkInterfaces"]} == {(seeded.CLUSTER_SECURITY_GROUP, "sg-1")}
    assert "SecurityGroupIds" not in data
    assert_settled(resource, inputs)


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        ({"BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 20}}]}, "eks.rootVolume.encrypted"),
        ({"SecurityGroupIds": ["sg-9"]}, "eks.attachClusterSecurityGroup"),
        (
            {"TagSpecifications": [{"ResourceType": "instance", "Tags": [{"Key": "a", "Value": "1"}]}]},
            "eks.instanceTags.a",
        ),
        ({"UserData": "IyEvYmluL3NoCnJlYm9vdAo="}, "eks.userData"),
        ({"Monitoring": {"Enabled": True}}, "eks.detailedMonitoring"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_change_in_the_console_is_drift_that_up_undoes(resource, sandbox, cloud, template, edit, path):
    inputs = cloud.inputs({"kubelet": {"maxPods": 50}}, tags={"a": "1"}, **IN_PLACE)
    resource.up(inputs)
    before = template()
    edit_in_console(sandbox, cloud, **edit)

    assert path in resource.refresh().diff
    assert resource.up(inputs).operation == "update"

    assert template() == before
    assert_settled(resource, inputs)


def test_a_console_setting_that_no_input_covers_is_named_before_it_is_lost(resource, sandbox, cloud, template):
    resource.up(cloud.inputs(BASE))
    edit_in_console(sandbox, cloud, CpuOptions={"CoreCount": 1})

    for strategy in (REPLACE, IN_PLACE):
        assert "cpuOptions" in resource.preview(cloud.inputs({"detailedMonitoring": True}, **strategy)).warnings


@pytest.mark.parametrize(
    "block",
    [BASE, EVERY_SETTING | SSH, custom_image("BOTTLEROCKET") | {"kubelet": {"maxPods": 50}}],
    ids=["defaults", "every setting", "custom image"],
)
def test_an_import_gives_the_settings_and_not_the_template(resource, sandbox, cloud, ec2, template, block):
    resource.up(cloud.inputs(block, tags={"a": "1"}, labels={"tier": "web"}))
    resource.state.current = None

    program = resource.import_(sandbox.group().id).inputs

    assert set(program["eks"]) - {"cluster", "subnetIds"} == set(block)
    assert revealed(program["eks"].get("userData")) == revealed(block.get("userData"))
    assert_settled(resource, program)
    resource.destroy()
    assert templates.names(ec2) == []
