"""Names, spellings, defaults, and what is refused."""

import re

import pytest

from support import sandbox_aks as seeded
from support.checks import assert_mentions, assert_refused_unless_the_run_mends_it, assert_settled
from support.resource import Resource

SYSTEM = {"mode": "System"}
WINDOWS = {"osType": "Windows"}
REFUSED = [
    ("aks.cluster", {"block": {"cluster": "demo"}}),
    ("aks.subnetId", {"block": {"subnetId": "nodes"}}),
    ("aks.zones[0]", {"block": {"zones": ["westeurope"]}}),
    ("aks.mode", {"block": {"mode": "Gateway"}}),
    ("aks.spot", {"block": {"spot": {"maxPrice": 1}}}),
    ("aks.spot.maxPrice", {"block": {"spot": {"maxPrice": 0}}, "capacityType": "SPOT"}),
    ("aks.osSku", {"block": WINDOWS | {"osSku": "Ubuntu"}}),
    ("aks.linuxOsConfig", {"block": WINDOWS | {"linuxOsConfig": {"swapFileSizeMb": 1}}}),
    (
        "aks.nodePublicIp.enabled",
        {"block": {"nodePublicIp": {"prefixId": seeded.resource_id("a/publicIPPrefixes", "b")}}},
    ),
    ("aks.localDnsProfile.mode", {"block": {"localDnsProfile": {"kubeDnsOverrides": {".": {"maxConcurrent": 1}}}}}),
    (
        "aks.upgradeSettings.maxSurgePercentage",
        {"block": {"upgradeSettings": {"maxSurgePercentage": 5}}, "upgrade": {"maxSurge": 1}},
    ),
    ("upgrade.maxUnavailable", {"upgrade": {"maxSurge": 0, "maxUnavailable": 0}}),
    ("name", {"name": "web-1"}),
    ("name", {"name": "aksmanagedap"}),
    ("name", {"name": "windows", "block": WINDOWS}),
    ("namePrefix", {"namePrefix": "frontend"}),
    ("instanceTypes", {"instanceTypes": ["Standard_D2s_v5", "Standard_D4s_v5"]}),
    ("maxSize", {"maxSize": 1001}),
    ('labels["kubernetes.azure.com/mode"]', {"labels": {"kubernetes.azure.com/mode": "user"}}),
    ('labels["kubernetes.azure.com/scalesetpriority"]', {"labels": {"kubernetes.azure.com/scalesetpriority": "spot"}}),
    ("tags.team", {"tags": {"Team": "a", "team": "b"}}),
    ("capacityType", {"block": SYSTEM, "capacityType": "SPOT"}),
    ("aks.osType", {"block": SYSTEM | WINDOWS}),
    ("aks.maxPods", {"block": SYSTEM | {"maxPods": 20}}),
    ("minSize", {"block": SYSTEM, "minSize": 0, "maxSize": 3}),
    ("upgrade.maxUnavailable", {"block": SYSTEM, "upgrade": {"maxUnavailable": 1}}),
]


@pytest.fixture(autouse=True)
def at_once(sandbox):
    sandbox.set_durations(create=0, update=0, roll=0, delete=0)


def test_what_aks_would_refuse_is_refused_by_its_path_off_the_network(plugin, sandbox, cloud):
    for path, inputs in REFUSED:
        assert [str(failure).partition(": ")[0] for failure in plugin.check(cloud.inputs(**inputs)).failures] == [path]
    assert sandbox.requests() == []


@pytest.mark.parametrize(
    ("block", "form"),
    [({}, "webtier[a-z0-9]{5}"), (WINDOWS, "we[a-z0-9]{4}"), ({"osSku": "Windows2022"}, "we[a-z0-9]{4}")],
    ids=["Linux", "Windows", "a Windows image"],
)
def test_a_generated_name_has_no_hyphen_and_fits_the_operating_system(engine, sandbox, cloud, block, form):
    resource = Resource(engine, "Web-tier-blue")

    resource.up(cloud.inputs(block))

    assert re.fullmatch(form, sandbox.group().name)
    assert_settled(resource, cloud.inputs(block))


def test_other_spellings_are_no_diff(resource, cloud):
    subnet = seeded.subnet_id("Nodes")
    resource.up(cloud.inputs({"zones": ["1", "2"], "subnetId": subnet, "osSku": "AzureLinux"}, tags={"Team": "a"}))

    block = {"zones": [2, "westeurope-1"], "subnetId": subnet.upper(), "osSku": "CBLMariner", "mode": "user"}
    assert_settled(resource, cloud.inputs(block, tags={"team": "a"}, instanceTypes=["standard_d2s_v5"]))


def test_a_new_pool_joins_the_subnet_of_the_system_pool_and_a_successor_that_of_its_predecessor(
    resource, sandbox, cloud
):
    def last_sent():
        return sandbox.requests("CreateAgentPool")[-1].json()["properties"]["vnetSubnetID"]

    sandbox.aks.put_cluster(subnet=seeded.subnet_id("first"))
    assert_mentions(resource.preview(cloud.inputs()).log, "aks.subnetId", "subnets/first")
    resource.up(cloud.inputs())
    assert last_sent() == seeded.subnet_id("first")

    resource.up(cloud.inputs({"subnetId": seeded.subnet_id("second")}))
    resource.up(cloud.inputs(**cloud.replacement))
    assert last_sent() == seeded.subnet_id("second")


def test_a_minor_version_is_never_sent_ahead_of_the_control_plane(resource, sandbox, cloud):
    sandbox.aks.put_cluster(version="1.34.1")

    resource.up(cloud.inputs(version="1.34"))

    assert sandbox.group().version == "1.34.1"


def test_a_new_node_image_is_no_diff(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    image = resource.outputs["aks"]["nodeImageVersion"]
    sandbox.aks.publish_image()
    sandbox.aks.auto_upgrade(resource.id)

    assert_settled(resource, cloud.inputs())
    assert resource.outputs["aks"]["nodeImageVersion"] != image


def test_the_roll_of_a_spot_pool_warns_that_nothing_is_drained(resource, cloud):
    resource.up(cloud.inputs(capacityType="SPOT", version=cloud.older_version))

    preview = resource.preview(cloud.inputs(capacityType="SPOT", version=cloud.current_version))

    assert_mentions(preview.warnings, "without a drain", "REPLACE")


@pytest.mark.parametrize(
    "change",
    [{}, {"instanceTypes": ["Standard_D4s_v5"]}],
    ids=["made a User pool", "replaced by a User pool"],
)
def test_the_last_system_pool_stays_one(resource, sandbox, cloud, change):
    sandbox.aks.put_cluster(system_pool=False)
    resource.up(cloud.inputs(SYSTEM))

    assert_refused_unless_the_run_mends_it(resource, sandbox, cloud.inputs(**change), "aks.mode", "System pool")


def test_of_the_last_two_system_pools_one_is_deleted(engine, sandbox, cloud):
    sandbox.aks.put_cluster(system_pool=False)
    pools = [Resource(engine, name) for name in ("blue", "green")]
    for pool in pools:
        pool.up(cloud.inputs(SYSTEM))

    def destroy(pool):
        try:
            return pool.destroy().problems
        except AssertionError as error:
            return str(error)

    problems = engine.together(*(lambda pool=pool: destroy(pool) for pool in pools), runs_program=False)

    assert_mentions("".join(problems), "last System pool", "no pod was moved")
    assert (len(sandbox.requests("DeleteAgentPool")), len(sandbox.groups())) == (1, 1)


def test_a_stopped_cluster_takes_no_pool(resource, sandbox, cloud):
    sandbox.aks.put_cluster(stopped=True)

    assert_refused_unless_the_run_mends_it(resource, sandbox, cloud.inputs(), "stopped", "az aks start")


def test_a_vm_size_is_checked_if_the_role_may_list_them(resource, sandbox, cloud):
    mistyped = cloud.inputs(instanceTypes=["D2s_v5"])
    assert_mentions(resource.preview(mistyped, fails=True).problems, "did you mean Standard_D2s_v5")

    sandbox.aks.put_credentials(denied=["ListVmSizes"])
    resource.up(cloud.inputs())

    assert sandbox.requests("ListVmSizes")[-1].status == 403
