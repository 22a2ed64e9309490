"""Import gives the least program, and an id names one group only."""

import pytest

from support import sandbox_eks as seeded
from support.checks import assert_settled


def test_the_program_of_a_plain_group_holds_no_default(resource, sandbox, cloud):
    group = cloud.create_outside(sandbox, "legacy")

    program = resource.import_(group.id).inputs

    assert set(program) <= {"eks", "instanceTypes", "desiredSize"}
    assert set(program["eks"]) <= {"cluster", "nodeRoleArn", "subnetIds"}
    assert program["eks"]["cluster"] == seeded.CLUSTER_ARN


def test_the_program_reproduces_a_group_with_every_field(resource, sandbox, cloud):
    fields = {
        "scalingConfig": {"minSize": 1, "desiredSize": 1, "maxSize": 9},
        "subnets": seeded.ISOLATED_SUBNETS[:1],
        "amiType": "BOTTLEROCKET_x86_64",
        "capacityType": "SPOT",
        "diskSize": 80,
        "taints": [{"key": "tier", "value": "web", "effect": "NO_SCHEDULE"}],
        "tags": {"team": "shop"},
        "remoteAccess": {"ec2SshKey": "ops"},
        "updateConfig": {"maxUnavailablePercentage": 50, "updateStrategy": "MINIMAL"},
        "nodeRepairConfig": {"enabled": True},
    }
    group = cloud.create_outside(sandbox, "legacy", labels={"tier": "web"}, **fields)

    run = resource.import_(group.id)
    assert run.warnings == ""
    assert "desiredSize" not in run.inputs
    assert_settled(resource, run.inputs)

    resource.up(run.inputs, replace=True)
    twin = sandbox.group()
    assert {key: twin.raw[key] for key in fields} == fields
    assert (twin.raw["nodeRole"], cloud.own_labels(twin)) == (seeded.NODE_ROLE_ARN, {"tier": "web"})


@pytest.mark.parametrize(
    "contents", [{}, {"instance_type": "m5.large"}, {"image_id": "ami-0123456789abcdef0"}], ids=str
)
def test_a_group_with_a_launch_template_settles(resource, sandbox, cloud, contents):
    template = sandbox.eks.create_launch_template("nodes", **contents)
    group = cloud.create_outside(sandbox, "legacy", launchTemplate={"id": template}, instanceTypes=None)

    run = resource.import_(group.id)

    assert run.warnings == ""
    assert_settled(resource, run.inputs)
    assert resource.up(run.inputs, replace=True).steps == ["create", "delete"]


def test_a_fixed_group_of_zero_settles(resource, sandbox, cloud):
    group = cloud.create_outside(sandbox, "legacy", scalingConfig={"minSize": 0, "desiredSize": 0, "maxSize": 1})

    assert_settled(resource, resource.import_(group.id).inputs)


@pytest.mark.parametrize("command", ["refresh", "destroy"])
def test_a_new_group_under_the_name_of_ours_is_left_alone(resource, sandbox, cloud, command):
    resource.up(cloud.inputs(name="web"))
    sandbox.delete_group(resource.id)
    theirs = cloud.create_outside(sandbox, "web")

    resource.up(cloud.inputs(name="web", labels={"tier": "web"}), fails=True)
    getattr(resource, command)()

    assert resource.state.current is None
    assert sandbox.groups() == [theirs]
