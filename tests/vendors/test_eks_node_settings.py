"""Node settings against what others wrote: moto's EC2 and IAM, and botocore's service models."""

import boto3

from eks import templates
from eks.templates import BASE, EVERY_SETTING, IN_PLACE, ONE_ZONE, REPLACE, custom_image
from support import sandbox_eks as seeded
from support.clouds.eks import Eks
from support.environment import cleared_environment
from support.stack import Stack
from vendors.test_eks_moto import assert_requests_fit_the_models, build_cluster, moto  # noqa: F401

SSM_POLICY = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
ROLE = {"permissionsBoundaryArn": SSM_POLICY, "extraPolicyArns": [SSM_POLICY], "tags": {"team": "shop"}}
SSH = {"remoteAccess": {"sshKeyName": "ops"}}


def test_on_moto_with_the_real_cli_settings_arrive_drift_and_leave(moto, home):  # noqa: F811
    eks, ec2, iam = (boto3.client(service, endpoint_url=moto) for service in ("eks", "ec2", "iam"))
    cluster, _ = build_cluster(eks, ec2)
    stack = Stack.of_language("typescript", cleared_environment(home, moto))
    # moto has no placement groups and cannot roll a group, so each change is a replacement.
    settings = {key: value for key, value in EVERY_SETTING.items() if key != "placementGroup"}

    def up(block):
        stack.declare({"eks": {"cluster": cluster, **block}, "diskSizeGb": 80, "drain": {"mode": "CLOUD"}} | REPLACE)
        stack.up()
        stack.refresh("--expect-no-changes")
        stack.up("--expect-no-changes")
        (name,) = eks.list_nodegroups(clusterName="demo")["nodegroups"]
        record = eks.describe_nodegroup(clusterName="demo", nodegroupName=name)["nodegroup"]
        assert templates.names(ec2) == [record["launchTemplate"]["name"]]
        return templates.data_of(ec2, record)

    data = up(settings | SSH | {"nodeRole": ROLE})
    templates.assert_has_every_setting(data | {"Placement": {"GroupName": seeded.SPREAD_PLACEMENT}})
    (role,) = iam.list_roles()["Roles"]
    assert (
        iam.get_role(RoleName=role["RoleName"])["Role"]["PermissionsBoundary"]["PermissionsBoundaryArn"] == SSM_POLICY
    )

    data = up(BASE | {"amiType": "BOTTLEROCKET_x86_64"})
    assert {device: disk.get("VolumeSize") for device, disk in templates.disks(data).items()} == {
        "/dev/xvdb": 80,
        "/dev/xvda": None,
    }
    assert not {"UserData", "Monitoring", "KeyName", "CapacityReservationSpecification"} & set(data)
    assert len(iam.list_attached_role_policies(RoleName=role["RoleName"])["AttachedPolicies"]) == 3

    ec2.delete_launch_template(LaunchTemplateName=templates.names(ec2)[0])
    assert stack.refresh().operations == {"workers": "update"}
    up(BASE | {"amiType": "BOTTLEROCKET_x86_64"})

    stack.destroy()
    assert (templates.names(ec2), iam.list_roles()["Roles"]) == ([], [])


def test_every_request_fits_botocores_service_models(resource, sandbox):
    sandbox.set_durations(create=0, update=0, roll=0, delete=0)
    cloud, at_zero = Eks(), {"minSize": 0, "maxSize": 3, **IN_PLACE}
    taint = {"key": "gpu", "effect": "NoSchedule"}
    block = {"efa": True, "capacityReservation": {"id": seeded.CAPACITY_BLOCK}} | custom_image("AL2023") | ONE_ZONE

    resource.up(cloud.inputs(EVERY_SETTING | SSH, **at_zero, taints=[taint], tags={"a": "1"}))
    resource.up(cloud.inputs(BASE | SSH | {"nodeRole": ROLE}, **at_zero))
    resource.up(cloud.inputs(block, instanceTypes=["p5.48xlarge"], capacityType="CAPACITY_BLOCK"))
    resource.destroy()

    assert_requests_fit_the_models(sandbox)
    assert {request.operation for request in sandbox.writes()} >= {
        *("CreateLaunchTemplate", "CreateLaunchTemplateVersion", "DeleteLaunchTemplate"),
        *("CreateOrUpdateTags", "DeleteTags", "TagRole", "UntagRole"),
        *("PutRolePermissionsBoundary", "DeleteRolePermissionsBoundary"),
    }
