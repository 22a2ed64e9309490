"""Microsoft's Python client drives the sandbox: what a pool holds, and what a change does to its nodes."""

import pytest
from azure.core import MatchConditions
from azure.mgmt.containerservice import models

from support import paths
from support import sandbox_aks as seeded
from vendors.aks_client import LEAST, PLACE, Client, refusal
from vendors.aks_models import problems, table

SPOT_LABEL = {"kubernetes.azure.com/scalesetpriority": "spot"}
SPOT_TAINT = "kubernetes.azure.com/scalesetpriority=spot:NoSchedule"
AUTOSCALED = {"enableAutoScaling": True, "minCount": 1, "maxCount": 5}
FIXED_SIZE = {"enableAutoScaling": False, "minCount": None, "maxCount": None}


@pytest.fixture
def aks(sandbox):
    sandbox.set_durations(create=0, update=0, roll=0, delete=0, termination=0)
    return Client(sandbox)


def test_the_table_of_models_is_that_of_the_client():
    assert (paths.ROOT / "tests/sandbox/src/clouds/aks/models.txt").read_text() == table(), "run aks_models.py"


def test_a_pool_lives_and_goes(aks, sandbox):
    aks.created()
    pool = aks.updated(count=3, nodeLabels={"tier": "web"})

    assert (pool["provisioningState"], pool["nodeLabels"], len(sandbox.group().nodes)) == (
        "Succeeded",
        {"tier": "web"},
        3,
    )
    assert [each.name for each in aks.pools.list(*PLACE)] == [seeded.SYSTEM_POOL, "web"]
    assert aks.clusters.get(*PLACE).as_dict()["properties"]["agentPoolProfiles"][1] == pool | {"name": "web"}

    aks.delete().result()
    assert refusal(aks.get).items() >= {"status": 404, "code": "NotFound", "subcode": "GetAgentPool_NotFound"}.items()
    aks.delete().result()
    assert [write.status for write in sandbox.writes()] == [201, 200, 202, 204]


def test_no_answer_has_a_field_that_the_clients_models_lack(aks, sandbox):
    sandbox.aks.put_cluster(entra=True, private=True, etags=True)
    aks.created(availabilityZones=["2"], scaleSetPriority="Spot", orchestratorVersion="1.33")
    sandbox.fail_next("update", "InternalOperationError")
    refusal(aks.updated)

    answers = [
        aks.pools.get(*PLACE, "web"),
        aks.pools.get_upgrade_profile(*PLACE, "web"),
        aks.pools.get_available_agent_pool_versions(*PLACE),
        aks.clusters.get(*PLACE),
        aks.clusters.list_cluster_user_credentials(*PLACE),
        *aks.clusters.list(),
        *aks.sdk.machines.list(*PLACE, "web"),
    ]

    assert [problem for answer in answers for problem in problems(answer.as_dict(), type(answer))] == []
    assert list(problems({"properties": {"cont": 1, "count": "1", "mode": "user"}}, models.AgentPool)) == [
        ".properties.cont is no field of AgentPoolManagedClusterAgentPoolProfileProperties",
        ".properties.count is '1', which is no <class 'int'>",
        ".properties.mode is 'user', which is no AgentPoolMode",
    ]


REFUSED = [
    ("web-1", {}, "InvalidParameter", "a-z0-9"),
    ("workers123456", {}, "InvalidParameter", "12"),
    ("workers", {"osType": "Windows"}, "WindowsAgentPoolNameTooLong", "6"),
    ("web", {"mode": None}, "InvalidParameter", "properties.mode"),
    ("web", {"nodeLables": {}}, "UnmarshalError", "nodeLables"),
    ("web", {"vmSize": "Standard_X1"}, "VMSizeNotSupported", "Standard_X1"),
    ("web", {"osDiskType": "Ephemeral"}, "VMCannotFitEphemeralOSDisk", "Standard_D2s_v5"),
    ("web", {"availabilityZones": ["westeurope-1"]}, "AvailabilityZoneNotSupported", "1,2,3"),
    ("web", {"count": 1001}, "InvalidParameter", "1000"),
    ("web", {"minCount": 1}, "InvalidParameter", "must be null"),
    ("web", AUTOSCALED | {"count": 6}, "InvalidParameter", "between minCount and maxCount"),
    ("web", {"orchestratorVersion": "1.35"}, "NodePoolMcVersionIncompatible", "1.35.0"),
    ("web", {"orchestratorVersion": "1.30"}, "NodePoolMcVersionIncompatible", "1.30.14"),
    ("web", {"nodeLabels": SPOT_LABEL}, "BadRequest", "reserved"),
    ("web", {"nodeTaints": ["tier=web"]}, "InvalidParameter", "tier=web"),
    ("web", {"tags": {"team": "a", "Team": "b"}}, "InvalidParameter", "ignore case"),
    ("web", {"upgradeSettings": {"maxSurge": "0", "maxUnavailable": "0"}}, "InvalidParameter", "Exactly one"),
    ("web", {"upgradeSettings": {"maxSurge": "1", "maxUnavailable": "1"}}, "InvalidParameter", "Exactly one"),
    ("web", {"scaleSetPriority": "Spot", "upgradeSettings": {"maxSurge": "1"}}, "InvalidParameter", "max surge"),
    ("web", {"mode": "System", "scaleSetPriority": "Spot"}, "InvalidParameter", "Spot"),
    ("web", {"mode": "System", "count": 0}, "InvalidParameter", "1 or more"),
    ("web", {"mode": "System", "nodeTaints": ["a=b:NoSchedule"]}, "SystemPoolHasRestrictedTaint", "CriticalAddonsOnly"),
]


def test_bad_pools_are_refused(aks, sandbox):
    for name, properties, code, words in REFUSED:
        error = refusal(lambda: aks.create(name, **properties))  # noqa: B023

        assert (error["status"], error["code"]) == (400, code), properties
        assert words in error["message"]
    assert sandbox.groups() == []


def test_a_put_overwrites_unless_it_has_a_condition(aks, sandbox):
    aks.created()
    assert "eTag" not in aks.get()
    sandbox.aks.put_cluster(etags=True)
    tag = aks.get()["eTag"]

    assert refusal(lambda: aks.put(LEAST, match_condition=MatchConditions.IfMissing))["status"] == 412
    assert aks.created(count=1)["count"] == 1
    unchanged = {"match_condition": MatchConditions.IfNotModified}
    assert refusal(lambda: aks.put(LEAST, etag=tag, **unchanged))["code"] == "PreconditionFailed"
    assert aks.put(LEAST, etag=aks.get()["eTag"], **unchanged).result().count == 2


def test_what_a_put_leaves_out_stays_and_an_empty_collection_clears(aks):
    collections = {"nodeLabels": {"a": "b"}, "nodeTaints": ["a=b:NoSchedule"], "tags": {"a": "b"}}
    pool = aks.created(**collections, osDiskSizeGB=64, upgradeSettings={"drainTimeoutInMinutes": 10})

    assert aks.created(upgradeSettings={}) == pool
    assert aks.updated(nodeLabels={}, nodeTaints=[], tags={}).keys() == pool.keys() - collections.keys()


def test_a_change_is_live_or_rolls_or_is_refused(aks, sandbox):
    def rolls(**changes):
        nodes = sandbox.group().nodes
        aks.updated(**changes)
        return set(nodes).isdisjoint(sandbox.group().nodes)

    aks.created(orchestratorVersion="1.34.1")

    assert not rolls(mode="System", tags={"a": "b"}, vmSize="standard_d2s_v5", enableUltraSSD=False)
    assert not rolls(orchestratorVersion="1.34")
    assert rolls(orchestratorVersion="1.34.2")
    assert rolls(osSKU="AzureLinux")
    assert rolls(securityProfile={"enableVTPM": True})
    for name, value in {"vmSize": "Standard_D4s_v5", "maxPods": 50, "availabilityZones": ["1"]}.items():
        error = refusal(lambda: aks.update(**{name: value}))  # noqa: B023
        assert (error["code"], error["target"]) == ("PropertyChangeNotAllowed", f"properties.{name}")
    assert "Downgrading" in refusal(lambda: aks.update(orchestratorVersion="1.33"))["message"]


def test_spots_label_can_be_lost_and_its_taint_cannot(aks):
    pool = aks.created(scaleSetPriority="Spot", nodeLabels={"a": "b"})
    assert (pool["nodeLabels"], pool["nodeTaints"]) == ({"a": "b"} | SPOT_LABEL, [SPOT_TAINT])

    assert refusal(lambda: aks.update(nodeTaints=[]))["code"] == "PropertyChangeNotAllowed"
    assert aks.updated(nodeLabels={"a": "c"})["nodeLabels"] == {"a": "c"}


def test_the_autoscaler_owns_the_count(aks):
    aks.created()

    assert "properties.count" in refusal(lambda: aks.update(**AUTOSCALED, count=None))["message"]
    assert aks.updated(**AUTOSCALED, count=4)["count"] == 2
    assert aks.updated(minCount=3, count=None)["count"] == 3
    assert aks.updated(minCount=1, maxCount=2)["count"] == 3
    assert aks.updated(**FIXED_SIZE, count=1)["count"] == 1


def test_the_last_system_pool_stays(aks):
    for change in (lambda: aks.delete(seeded.SYSTEM_POOL), lambda: aks.update(seeded.SYSTEM_POOL, mode="User")):
        assert "at least one system agent pool" in refusal(change)["message"]

    aks.created(mode="System")
    aks.delete(seeded.SYSTEM_POOL).result()
    assert [pool.name for pool in aks.pools.list(*PLACE)] == ["web"]


def test_chosen_machines_go_and_the_count_follows(aks, sandbox):
    sandbox.aks.set_page_size(2)
    aks.created(**AUTOSCALED | {"minCount": 2}, count=3)
    first, *rest = [machine.name for machine in aks.sdk.machines.list(*PLACE, "web")]
    assert [first, *rest] == sandbox.group().nodes
    sandbox.set_durations(termination=0.2)

    aks.delete_machines(first).result()

    assert (aks.get()["count"], [machine.name for machine in aks.sdk.machines.list(*PLACE, "web")]) == (2, rest)
    assert first in refusal(lambda: aks.delete_machines(first))["message"]
    assert "at least 2" in refusal(lambda: aks.delete_machines(rest[0]))["message"]


def test_a_new_image_rolls_and_sending_an_image_goes_back(aks, sandbox):
    old = aks.created()["nodeImageVersion"]
    assert "rollback" in refusal(lambda: aks.update(nodeImageVersion=old))["message"]
    sandbox.aks.publish_image()
    nodes = sandbox.group().nodes

    aks.pools.begin_upgrade_node_image_version(*PLACE, "web").result()

    assert (
        old != aks.get()["nodeImageVersion"] == aks.pools.get_upgrade_profile(*PLACE, "web").latest_node_image_version
    )
    assert set(nodes).isdisjoint(sandbox.group().nodes)
    assert aks.updated(nodeImageVersion=old)["nodeImageVersion"] == old


def test_a_full_quota_refuses_growth_and_the_surge_of_a_roll(aks, sandbox):
    sandbox.set_quota(2)
    aks.created()

    for changes in ({"count": 3}, {"osSKU": "AzureLinux"}):
        assert refusal(lambda: aks.update(**changes))["code"] == "ErrCode_InsufficientVCPUQuota"  # noqa: B023
    without_surge = {"maxSurge": "0", "maxUnavailable": "1"}
    assert aks.updated(osSKU="AzureLinux", upgradeSettings=without_surge)["provisioningState"] == "Succeeded"


def test_a_failed_allocation_leaves_the_goal_over_fewer_machines(aks, sandbox):
    sandbox.aks.put_cluster(shortage="allocation")
    sandbox.set_quota(2)

    assert refusal(lambda: aks.created(count=3))["error"]["code"] == "AllocationFailed"

    sandbox.set_quota(None)
    assert (aks.get()["provisioningState"], aks.get()["count"], len(sandbox.group().nodes)) == ("Failed", 3, 2)
    assert (aks.updated()["provisioningState"], len(sandbox.group().nodes)) == ("Succeeded", 3)
