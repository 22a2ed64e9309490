"""A generated launch template is made before its group, goes after it, and is never taken from a group that uses it."""

import pytest

from eks import templates
from eks.templates import BASE, IN_PLACE, REPLACE, custom_image, disks
from support import sandbox_eks as seeded
from support.checks import assert_mentions, assert_settled
from support.values import UNKNOWN

OTHER = {"kubelet": {"maxPods": 50}}


def in_use(sandbox):
    return sorted(group.raw["launchTemplate"]["name"] for group in sandbox.groups() if "launchTemplate" in group.raw)


def test_the_first_setting_and_the_removal_of_the_last_replace_the_group(resource, sandbox, cloud, ec2, template):
    plain = cloud.inputs(diskSizeGb=60, **IN_PLACE)
    resource.up(plain)

    gained = resource.up(cloud.inputs(OTHER, diskSizeGb=60, **IN_PLACE))
    assert_mentions(gained.log, "replaces the group: eks.kubelet (the first node setting")
    assert disks(template())["/dev/xvda"]["VolumeSize"] == 60

    assert_mentions(resource.up(plain).log, "replaces the group", "no node setting is left")
    assert (templates.names(ec2), sandbox.group().raw["diskSize"]) == ([], 60)
    assert_settled(resource, plain)


def test_a_group_that_gains_a_template_hears_what_becomes_of_its_ssh_and_its_hops(resource, cloud, template):
    block = {
        "amiType": "BOTTLEROCKET_x86_64",
        "remoteAccess": {"sshKeyName": "ops", "sourceSecurityGroupIds": ["sg-1"]},
    }
    resource.up(cloud.inputs(block))

    refused = resource.preview(cloud.inputs(block | OTHER), fails=True)
    assert_mentions(refused.problems, "eks.remoteAccess.sourceSecurityGroupIds", "port 22", "eks.securityGroupIds")

    run = resource.up(cloud.inputs({"remoteAccess": {"sshKeyName": "ops"}, "securityGroupIds": ["sg-2"]}))
    assert "eks.metadataOptions.hopLimit" in run.warnings
    assert (template()["KeyName"], set(disks(template()))) == ("ops", {"/dev/xvda", "/dev/xvdb"})


def test_in_place_a_change_is_a_new_version_in_one_roll_with_an_upgrade(resource, sandbox, cloud, template):
    resource.up(cloud.inputs(BASE, version="1.33", **IN_PLACE))
    before = sandbox.group()

    resource.up(cloud.inputs(OTHER, version="1.34", **IN_PLACE))

    after = sandbox.group()
    assert (after.id, after.version) == (before.id, "1.34")
    assert after.raw["launchTemplate"] == before.raw["launchTemplate"] | {"version": "2"}
    assert len(sandbox.requests("UpdateNodegroupVersion")) == 1


def test_a_failed_roll_is_tried_again(resource, sandbox, cloud, template):
    resource.up(cloud.inputs(BASE, **IN_PLACE))
    sandbox.fail_next("roll", cloud.roll_failure)
    resource.up(cloud.inputs(OTHER, **IN_PLACE), fails=True)

    resource.up(cloud.inputs(OTHER, **IN_PLACE))

    assert "UserData" in template()
    assert_settled(resource, cloud.inputs(OTHER, **IN_PLACE))


def test_a_custom_image_rolls_to_another_and_is_replaced_by_eks_own(resource, cloud, template):
    resource.up(cloud.inputs(custom_image("AL2023"), **IN_PLACE))

    newer = resource.up(cloud.inputs(custom_image("AL2023") | {"imageId": seeded.NEWER_IMAGE}, **IN_PLACE))
    assert (newer.operation, template()["ImageId"]) == ("update", seeded.NEWER_IMAGE)

    assert "start or stop naming an AMI" in resource.up(cloud.inputs(BASE, **IN_PLACE)).log
    assert "ImageId" not in template()


@pytest.mark.parametrize(
    "how",
    [REPLACE, REPLACE | {"replaceStrategy": "DELETE_FIRST", "name": "web"}],
    ids=["create first", "delete first"],
)
def test_a_successor_gets_its_own_template_and_keeps_the_role(resource, sandbox, cloud, ec2, template, how):
    resource.up(cloud.inputs(BASE, **how))
    old, role = in_use(sandbox), resource.outputs["eks"]["nodeRoleName"]

    assert resource.up(cloud.inputs(OTHER, **how)).operation == "replace"

    assert templates.names(ec2) == in_use(sandbox) != old
    assert resource.outputs["eks"]["nodeRoleName"] == role
    assert sandbox.requests("DeleteRole") == []


@pytest.mark.parametrize("how", ["failed", "refused"])
def test_a_successor_that_does_not_come_up_takes_only_its_own_template(resource, sandbox, cloud, ec2, template, how):
    resource.up(cloud.inputs(BASE))
    old = in_use(sandbox)
    if how == "failed":
        sandbox.fail_next("create", cloud.create_failure)
    else:
        sandbox.eks.set_group_quota(1)

    resource.up(cloud.inputs(OTHER, **REPLACE), fails=True)

    assert templates.names(ec2) == in_use(sandbox) == old
    assert sandbox.requests("DetachRolePolicy") == []


@pytest.mark.parametrize("old", [{}, BASE], ids=["to no template", "to its template"])
def test_going_back_keeps_the_old_template_and_deletes_the_new(resource, sandbox, cloud, ec2, template, old):
    resource.up(cloud.inputs(old, **REPLACE))
    first, before = resource.id, in_use(sandbox)
    sandbox.fault("forbidden", cloud.calls.delete, times=None)
    resource.up(cloud.inputs(OTHER, **REPLACE), fails=True)
    sandbox.clear_faults()

    resource.up(cloud.inputs(old, **REPLACE))

    assert (sandbox.group().id, templates.names(ec2)) == (first, before)
    assert_settled(resource, cloud.inputs(old, **REPLACE))


@pytest.mark.parametrize("cause", ["used", "unreadable", "untagged"])
def test_without_evidence_the_template_is_kept_and_named(resource, sandbox, cloud, ec2, template, cause):
    resource.up(cloud.inputs(BASE))
    generated = resource.outputs["eks"]["generatedLaunchTemplate"]
    if cause == "used":
        cloud.create_outside(sandbox, "theirs", launchTemplate={"id": generated["id"]})
    elif cause == "unreadable":
        sandbox.eks.hide_group(cloud.create_outside(sandbox, "theirs").id)
    else:
        sandbox.eks.untag_launch_template(generated["id"])

    assert_mentions(resource.destroy().warnings, generated["name"], "is kept")
    assert templates.names(ec2) == [generated["name"]]


def test_another_group_sees_a_generated_template_as_its_users(resource, sandbox, cloud, ec2, template):
    resource.up(cloud.inputs(BASE))
    generated = resource.outputs["eks"]["generatedLaunchTemplate"]
    theirs = cloud.create_outside(sandbox, "theirs", launchTemplate={"id": generated["id"]})
    resource.state.current = None

    assert resource.import_(theirs.id).inputs["eks"]["launchTemplate"]["id"] == generated["id"]
    resource.destroy()

    assert templates.names(ec2) == [generated["name"]]


def test_a_successor_cannot_name_the_template_that_goes_with_its_predecessor(resource, cloud, template):
    resource.up(cloud.inputs(BASE))
    own = {"launchTemplate": {"id": resource.outputs["eks"]["generatedLaunchTemplate"]["id"]}}

    assert "name a copy" in resource.preview(cloud.inputs(own), fails=True).problems


def test_a_deleted_template_is_drift_that_a_successor_mends(resource, sandbox, cloud, ec2, template):
    resource.up(cloud.inputs(OTHER, **IN_PLACE))
    ec2.delete_launch_template(LaunchTemplateName=in_use(sandbox)[0])

    assert "eks.kubelet.maxPods" in resource.refresh().diff
    assert "launch template has been deleted" in resource.up(cloud.inputs(OTHER, **IN_PLACE)).log
    assert templates.names(ec2) == in_use(sandbox)


def test_a_refresh_names_what_a_deleted_group_has_left(resource, sandbox, cloud, template):
    resource.up(cloud.inputs(BASE))
    left = [*in_use(sandbox), resource.outputs["eks"]["nodeRoleName"]]
    sandbox.delete_group(resource.id)

    assert_mentions(resource.refresh().warnings, *left)


def test_a_template_that_cannot_be_deleted_keeps_the_entry_for_another_try(resource, sandbox, cloud, ec2, template):
    resource.up(cloud.inputs(BASE))
    (name,) = in_use(sandbox)
    sandbox.fault("forbidden", "DeleteLaunchTemplate")

    assert name in resource.destroy(fails=True).problems
    resource.destroy()

    assert (templates.names(ec2), len(sandbox.eks.roles())) == ([], 1)


def test_eks_is_asked_again_while_it_does_not_see_a_new_template(resource, sandbox, cloud, ec2, template):
    headers = {"x-amzn-errortype": "InvalidParameterException"}
    body = '{"message": "The specified launch template does not exist."}'
    sandbox.respond(cloud.calls.create, 400, body, headers)

    resource.up(cloud.inputs(BASE))

    assert templates.names(ec2) == in_use(sandbox)


def test_an_unknown_setting_counts_as_given(resource, cloud, template):
    unknown = cloud.inputs({"securityGroupIds": UNKNOWN}, **IN_PLACE)
    resource.up(cloud.inputs(**IN_PLACE))
    assert resource.preview(unknown).operation == "replace"

    resource.up(cloud.inputs({"securityGroupIds": ["sg-1"]}, **IN_PLACE))
    assert resource.preview(unknown).operation == "update"
