"""Pools that other tools made."""

import pytest

from support import sandbox_aks as seeded
from support.checks import assert_mentions, assert_settled
from vendors.aks_replay import CALLS, pools_in, put_cluster_of

AT_REST = {"provisioningState": "Succeeded"}
RECORDED = {
    f"{call['source']}-{pool['name']}": (call["path"], pool)
    for call in CALLS
    for pool in pools_in(call)
    if pool["properties"]["powerState"]["code"] == "Running"
}
"""The last state in which each recorded pool was seen."""

POOLS = {
    "autoscaled": {"enableAutoScaling": True, "minCount": 0, "maxCount": 9},
    "bounds that meet": {"enableAutoScaling": True, "minCount": 2, "maxCount": 2},
    "empty": {"count": 0},
    "system": {"mode": "System", "nodeTaints": ["CriticalAddonsOnly=true:NoSchedule"]},
    "spot": {"scaleSetPriority": "Spot", "scaleSetEvictionPolicy": "Deallocate", "spotMaxPrice": 0.25},
    "windows": {"osType": "Windows", "osSKU": "Windows2025"},
    "an ephemeral disk": {"vmSize": "Standard_D4ds_v5"},
    "a managed disk by choice": {"vmSize": "Standard_D4ds_v5", "osDiskType": "Managed"},
    "zeros for what was left out": {"upgradeSettings": {"maxSurge": "10%", "drainTimeoutInMinutes": 0}},
    "no surge": {"upgradeSettings": {"maxSurge": "0", "maxUnavailable": "25%"}},
    "everything": {
        "vmSize": "standard_d4s_v5",
        "osDiskSizeGB": 64,
        "osSKU": "AzureLinux",
        "orchestratorVersion": seeded.OLDER_VERSION,
        "availabilityZones": ["1", "3"],
        "vnetSubnetID": seeded.subnet_id("Nodes"),
        "maxPods": 110,
        "enableFIPS": True,
        "nodeLabels": {"tier": "web", "empty": ""},
        "nodeTaints": ["a:NoSchedule", "b=x:NoExecute"],
        "tags": {"Team": "core"},
        "upgradeSettings": {"maxSurge": "33%", "maxUnavailable": "0", "drainTimeoutInMinutes": 10},
        "kubeletConfig": {"containerLogMaxSizeMB": 20, "cpuCfsQuota": False},
        "linuxOSConfig": {"sysctls": {"netIpv4TcpkeepaliveIntvl": 30}},
        "messageOfTheDay": "aGVsbG8=",
    },
}


def settings(group):
    """A pool's properties, without those that differ from any pool to its successor."""
    own = ("nodeLabels", "orchestratorVersion", "eTag")
    properties = {key: value for key, value in group.raw["properties"].items() if key not in own}
    limits = properties.pop("upgradeSettings", {})
    return properties | {key: value for key, value in limits.items() if value not in (0, "0")}


@pytest.fixture(autouse=True)
def at_once(sandbox):
    sandbox.set_durations(create=0, update=0, roll=0, delete=0)


@pytest.mark.parametrize(("path", "pool"), RECORDED.values(), ids=RECORDED)
def test_a_recorded_pool_imports_with_an_empty_preview(resource, sandbox, path, pool):
    cluster = put_cluster_of(sandbox, path, pool)
    sandbox.aks.put_recorded_pool(pool | {"properties": pool["properties"] | AT_REST}, cluster)

    run = resource.import_(pool["id"])

    assert_settled(resource, run.inputs)
    assert (run.warnings, sandbox.writes()) == ("", [])
    assert resource.outputs["aks"]["nodeImageVersion"] == pool["properties"]["nodeImageVersion"]
    assert "settings, which no input covers" not in resource.preview(run.inputs, replace=True).log


@pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)
def test_the_imported_program_settles_and_makes_the_same_pool_again(resource, sandbox, cloud, pool):
    old = cloud.create_outside(sandbox, "legacy", **pool)

    program = resource.import_(old.id).inputs
    assert_settled(resource, program)
    resource.up(program | {"namePrefix": "n"})

    new = sandbox.group()
    assert new.id != old.id
    assert (settings(new), cloud.own_labels(new)) == (settings(old), old.labels)


def test_the_imported_program_leaves_out_the_defaults_and_what_spot_adds(resource, sandbox, cloud):
    pool = cloud.create_outside(sandbox, "legacy", scaleSetPriority="Spot")

    assert resource.import_(pool.id).inputs == cloud.inputs(desiredSize=2, capacityType="SPOT")


def test_names_with_capitals_and_brackets_have_one_id_however_they_are_typed(resource, sandbox, cloud):
    cluster = sandbox.aks.put_cluster("Prod", resource_group="Shop(EU)")
    pool = sandbox.aks.put_pool("legacy", {"mode": "User", "vmSize": cloud.instance_types[0], "count": 2}, cluster)

    resource.import_(pool.upper())

    assert resource.id == pool.replace("Shop(EU)", "shop(eu)").replace("Prod", "prod")
    assert_settled(resource, cloud.inputs({"cluster": cluster}, desiredSize=2))


@pytest.mark.parametrize("kind", [{"type": "VirtualMachines"}, {"mode": "Gateway"}], ids=["type", "mode"])
def test_a_pool_of_another_kind_is_refused_and_stops_no_other(resource, sandbox, cloud, kind):
    model = cloud.create_outside(sandbox, "model").raw
    other = sandbox.aks.put_recorded_pool({"name": "other", "properties": model["properties"] | kind})

    assert_mentions(resource.import_(other, fails=True).problems, *kind.values(), "supported")
    resource.up(cloud.inputs())
