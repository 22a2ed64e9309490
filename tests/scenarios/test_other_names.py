"""A field under another tool's name is refused with the input that covers it."""

import re

import pytest

from support.checks import assert_mentions

ANY_CLOUD = {
    "machine_type": "instanceTypes (instance_types in Python)",
    "machineType": "instanceTypes",
    "spot": "capacityType",
    "disk_size": "diskSizeGb",
    "nodeCount": "desiredSize",
    "autohealing": "autoRepair",
    "additional_labels": "labels",
}
POOL = {"machine_type": "e2-small", "disk_type": "pd-ssd", "guest_accelerator": [{"type": "nvidia-l4"}]}
PASTED = {
    "eks": [
        ({"scalingConfig": {"minSize": 1}}, {"scalingConfig.minSize": "minSize"}),
        ({"amiType": "CUSTOM"}, {"amiType": "eks.amiType"}),
        ({"block": {"minSize": 1}}, {"eks.minSize": "minSize"}),
        (
            {"block": {"remoteAccess": {"ec2_ssh_key": "ops"}}},
            {"eks.remoteAccess.ec2_ssh_key": "eks.remoteAccess.sshKeyName"},
        ),
    ],
    "gke": [
        ({"autoscaling": {"maxNodeCount": 3}}, {"autoscaling.maxNodeCount": "maxSize"}),
        ({"block": {"nodeConfig": {"spot": True}}}, {"gke.nodeConfig.spot": "capacityType"}),
        (
            {"block": {"nodeConfig": {"accelerators": [{"count": 1}]}}},
            {"gke.nodeConfig.accelerators[0].count": "gke.nodeConfig.accelerators.acceleratorCount"},
        ),
        (
            {"node_config": POOL},
            {
                "node_config": "gke.nodeConfig",
                "node_config.machine_type": "instanceTypes",
                "node_config.guest_accelerator[0].type": "gke.nodeConfig.accelerators.acceleratorType",
            },
        ),
    ],
    "aks": [
        ({"vm_size": "Standard_D2s_v5"}, {"vm_size": "instanceTypes"}),
        ({"block": {"minCount": 1}}, {"aks.minCount": "minSize"}),
        ({"block": {"vnet_subnet_id": "a"}}, {"aks.vnet_subnet_id": "aks.subnetId"}),
        ({"availabilityZones": ["1"]}, {"availabilityZones": "aks.zones"}),
    ],
    "scaleway": [
        ({"block": {"size": 3}}, {"scaleway.size": "desiredSize"}),
        ({"tags": ["a"]}, {"tags": "scaleway.tags"}),
    ],
    "duplo": [({"ami_type": "CUSTOM"}, {"ami_type": "duplo.amiType"})],
}


def advice(failures):
    """By path, the first input that each failure says to use."""
    return dict(re.findall(r"(\S+): .*; use ([\w.]*\w)", "\n".join(map(str, failures))))


def test_a_name_from_any_tool_gets_its_one_input_on_every_cloud(plugin, cloud):
    for theirs, ours in ANY_CLOUD.items():
        for inputs in (cloud.inputs(**{theirs: 1}), cloud.inputs({theirs: 1})):
            (failure,) = plugin.check(inputs).failures

            assert_mentions(str(failure), theirs, f"use {ours}")


def test_each_field_of_a_pasted_object_gets_its_own_input(plugin, cloud):
    for given, expected in PASTED[cloud.name]:
        assert advice(plugin.check(cloud.inputs(**given)).failures) == expected


def test_a_declaration_with_no_cloud_block_is_told_where_its_cluster_goes(plugin):
    assert advice(plugin.check({"clusterName": "prod"}).failures) == {"clusterName": "eks.cluster"}


@pytest.mark.clouds("gke")
def test_a_common_word_in_another_place_gets_no_wrong_input(plugin, cloud):
    failures = plugin.check(cloud.inputs(disabled=3, drain={"type": "soft"}, subnetIds=["a"], minSize=[1])).failures

    assert len(failures) == 4
    assert advice(failures) == {}


def test_a_field_that_nobody_knows_gets_no_long_list(plugin, cloud):
    for failure in plugin.check(cloud.inputs({"qqq": 1}, qqq=1, drain={"qqq": 1})).failures:
        assert "qqq" in str(failure)
        assert str(failure).count(",") < 8
