"""`eks.nodeRole`: the boundary, further policies and tags of the generated role."""

from urllib.parse import parse_qs

import pytest

from support import sandbox_eks as seeded
from support.checks import assert_settled
from support.resource import Resource

LIMIT, MINE, OTHERS = (f"arn:aws:iam::{seeded.ACCOUNT}:policy/{name}" for name in ("limit", "mine", "others"))
SETTINGS = {"nodeRole": {"permissionsBoundaryArn": LIMIT, "extraPolicyArns": [MINE], "tags": {"team": "shop"}}}


@pytest.fixture
def role(sandbox):
    """Gives the boundary, the account's own policies and the user's tags of the generated role."""
    sandbox.set_durations(create=0, update=0, roll=0, delete=0)

    def role():
        (found,) = [each for each in sandbox.eks.roles() if each["arn"] != seeded.NODE_ROLE_ARN]
        tags = {key: value for key, value in found["tags"].items() if not key.startswith("pulumi-nodegroup/")}
        return found["boundary"], [arn for arn in found["attached"] if seeded.ACCOUNT in arn], tags

    return role


def test_the_role_has_its_boundary_from_the_start_and_its_name_is_an_output(resource, sandbox, cloud, role):
    resource.up(cloud.inputs(SETTINGS))

    created = parse_qs(sandbox.requests("CreateRole")[0].body)
    assert (created["PermissionsBoundary"], created["RoleName"]) == ([LIMIT], [resource.outputs["eks"]["nodeRoleName"]])
    assert role() == (LIMIT, [MINE], {"team": "shop"})
    assert_settled(resource, cloud.inputs(SETTINGS))
    resource.destroy()
    assert len(sandbox.eks.roles()) == 1


@pytest.mark.parametrize("replaced", [False, True], ids=["live", "with a replacement"])
def test_removed_settings_come_off_and_what_others_added_stays(resource, sandbox, cloud, role, replaced):
    resource.up(cloud.inputs(SETTINGS))
    iam, name = cloud.client(sandbox, "iam"), resource.outputs["eks"]["nodeRoleName"]
    iam.attach_role_policy(RoleName=name, PolicyArn=OTHERS)
    iam.tag_role(RoleName=name, Tags=[{"Key": "audit", "Value": "yes"}])
    assert_settled(resource, cloud.inputs(SETTINGS))

    inputs = cloud.inputs(**cloud.replacement if replaced else {})
    assert resource.up(inputs).operation == ("replace" if replaced else "update")

    assert role() == (None, [OTHERS], {"audit": "yes"})
    assert_settled(resource, inputs)


def test_a_detached_policy_is_drift(resource, sandbox, cloud, role):
    resource.up(cloud.inputs(SETTINGS))
    cloud.client(sandbox, "iam").detach_role_policy(RoleName=resource.outputs["eks"]["nodeRoleName"], PolicyArn=MINE)

    assert list(resource.refresh().diff) == ["eks.nodeRole.extraPolicyArns"]
    resource.up(cloud.inputs(SETTINGS))

    assert role()[1] == [MINE]


def test_going_back_restores_the_roles_settings(resource, sandbox, cloud, role):
    resource.up(cloud.inputs(SETTINGS))
    sandbox.fault("forbidden", cloud.calls.delete)
    resource.up(cloud.inputs({"nodeRole": {"extraPolicyArns": [OTHERS]}}, **cloud.replacement), fails=True)

    resource.up(cloud.inputs(SETTINGS))

    assert role() == (LIMIT, [MINE], {"team": "shop"})


def test_an_import_has_the_settings(resource, sandbox, cloud, role):
    resource.up(cloud.inputs(SETTINGS))
    resource.state.current = None

    assert resource.import_(sandbox.group().id).inputs["eks"]["nodeRole"] == SETTINGS["nodeRole"]


def test_an_imported_group_that_names_anothers_role_leaves_its_settings(engine, resource, sandbox, cloud, role):
    resource.up(cloud.inputs(SETTINGS))
    borrowing = {"nodeRoleArn": resource.outputs["eks"]["nodeRoleArn"]}
    borrower = Resource(engine, "borrower")
    borrower.up(cloud.inputs(borrowing))
    id, borrower.state.current = borrower.id, None
    borrower.import_(id)

    borrower.up(cloud.inputs(borrowing, labels={"tier": "web"}))

    assert role() == (LIMIT, [MINE], {"team": "shop"})
    assert_settled(borrower, cloud.inputs(borrowing, labels={"tier": "web"}))


def test_a_role_of_the_users_that_the_group_has_kept_takes_no_settings(resource, cloud):
    resource.up(cloud.inputs({"nodeRoleArn": seeded.NODE_ROLE_ARN}))

    for change in ({}, cloud.replacement):
        assert "one of your own" in resource.preview(cloud.inputs(SETTINGS, **change), fails=True).problems
