"""`migrate` says which inputs would take the place of a group's launch template."""

import pytest

from support.migrate import migrate
from support.states import pulumi_resource, pulumi_state, terraform_block, terraform_state

USER_DATA = "ZWNobyBodW50ZXIy"
TERRAFORM = terraform_state(
    terraform_block("aws_eks_node_group.web", id="demo:web", launch_template=[{"id": "lt-1"}]),
    terraform_block(
        "aws_launch_template.web",
        id="lt-1",
        metadata_options=[{"http_put_response_hop_limit": 2}],
        user_data=USER_DATA,
        cpu_options=[{"core_count": 2}],
        image_id="",
        placement=[],
        key_name=None,
    ),
    terraform_block("aws_launch_template.bastion", id="lt-2", key_name="ops"),
)
PULUMI = pulumi_state(
    pulumi_resource(
        "aws:ec2/launchTemplate:LaunchTemplate",
        "web",
        "lt-1",
        {"metadataOptions": {"httpPutResponseHopLimit": 2}, "userData": USER_DATA, "cpuOptions": {"coreCount": 2}},
    ),
    pulumi_resource("aws:eks/nodeGroup:NodeGroup", "web", "demo:web", {"launchTemplate": {"id": "lt-1"}}),
)


@pytest.mark.parametrize("state", [TERRAFORM, PULUMI], ids=["terraform", "pulumi"])
def test_each_setting_of_a_template_in_use_is_mapped_and_no_value_is_shown(tmp_path, state):
    migration = migrate(tmp_path, state)

    mapped = {line.split()[0]: line.rpartition(": ")[2] for line in migration.items("keep their launch templates")}
    assert mapped == {
        "metadata_options": "eks.metadataOptions",
        "user_data": "eks.kubelet and eks.userData",
        "cpu_options": "no input covers it",
    }
    assert USER_DATA not in migration.output
