"""Microsoft's Python client drives the sandbox: operations, errors and throttling."""

import pytest
from azure.core.exceptions import ServiceResponseError

from support import sandbox_aks as seeded
from vendors.aks_client import LEAST, PLACE, Client, refusal

POOL = f"{seeded.CLUSTER_ID}/agentPools/web?api-version=2026-09-01"


@pytest.fixture
def aks(sandbox):
    sandbox.set_durations(create=0, update=0, roll=0, delete=0)
    return Client(sandbox)


def begin(aks, **properties):
    """The URL of a PUT's operation."""
    return aks.send("PUT", POOL, {"properties": LEAST | properties}).headers["Azure-AsyncOperation"]


def test_a_status_is_free_text_and_an_error_is_no_failure(aks, sandbox):
    sandbox.aks.supersede_operations()
    sandbox.hold_next("create")
    url = begin(aks)
    running = aks.send("GET", url).json()
    sandbox.release()
    ended = aks.send("GET", url).json()

    assert (running["status"], ended["status"]) == ("CreatingAgentPool: 2/2 nodes completed", "Succeeded")
    assert running["error"]["code"] == ended["error"]["code"] == "NotLatestOperation"
    assert url.startswith(sandbox.tls_url)
    assert (len(url) > 3000, aks.send("GET", url[:-1]).status_code) == (True, 400)
    assert aks.updated(count=3)["provisioningState"] == "Succeeded"


def test_a_failed_roll_shows_its_goal_and_any_put_resumes_it(aks, sandbox):
    aks.created(orchestratorVersion="1.33")
    nodes = sandbox.group().nodes
    sandbox.fail_next("roll", "PodDrainFailure", "a budget")

    failure = refusal(lambda: aks.updated(orchestratorVersion="1.34"))

    pool = aks.get()
    assert failure["error"] == pool["status"]["provisioningError"] == {"code": "PodDrainFailure", "message": "a budget"}
    assert (pool["provisioningState"], pool["currentOrchestratorVersion"]) == ("Failed", seeded.VERSION)
    assert sandbox.group().nodes == nodes
    assert "status" not in aks.updated(nodeLabels={"a": "b"})
    assert set(nodes).isdisjoint(sandbox.group().nodes)


def test_a_pool_runs_one_operation_and_a_delete_preempts_it(aks, sandbox):
    sandbox.hold_next("create")
    sandbox.hold_next("delete")
    url = begin(aks)

    assert "in progress" in refusal(aks.create)["message"]
    assert aks.created("other")["provisioningState"] == "Succeeded"
    deletes = [aks.delete(), aks.delete()]
    assert aks.send("GET", url).json()["status"] == "Canceled"
    lasting = refusal(aks.create)
    assert (lasting["status"], lasting["code"], "in progress" in lasting["message"]) == (
        409,
        "OperationNotAllowed",
        False,
    )

    sandbox.release()
    assert [delete.result() for delete in deletes] == [None, None]
    assert [group.name for group in sandbox.groups()] == ["other"]


def test_an_abort_rolls_nothing_back(aks, sandbox):
    aks.created()
    sandbox.hold_next("roll")
    begin(aks, osSKU="AzureLinux")

    aks.pools.begin_abort_latest_operation(*PLACE, "web").result()

    assert (aks.get()["provisioningState"], aks.get()["osSKU"]) == ("Canceled", "AzureLinux")
    assert refusal(lambda: aks.pools.begin_abort_latest_operation(*PLACE, "web"))["status"] == 409


def test_a_clusters_operation_blocks_its_pools(aks, sandbox):
    sandbox.aks.put_cluster(state="Upgrading")
    assert "in progress" in refusal(aks.create)["message"]

    sandbox.aks.put_cluster(state="Succeeded", stopped=True)
    assert "stopped" in refusal(aks.create)["message"]


def test_the_gateway_wraps_its_errors(aks, sandbox):
    def code(call):
        return refusal(call)["error"]["code"]

    assert code(lambda: aks.clusters.get("other", seeded.CLUSTER)) == "ResourceGroupNotFound"
    assert code(Client(sandbox, subscription=seeded.TENANT).get) == "SubscriptionNotFound"
    sandbox.aks.put_credentials(denied=["CreateAgentPool"])
    assert "agentPools/write" in refusal(aks.create)["error"]["message"]
    sandbox.aks.delete_cluster()
    assert code(lambda: aks.clusters.get(*PLACE)) == "ResourceNotFound"
    assert code(aks.get) == "ParentResourceNotFound"


def test_the_last_page_of_pools_is_empty(aks, sandbox):
    aks.created()
    sandbox.aks.set_page_size(1)

    pages = [[pool.name for pool in page] for page in aks.pools.list(*PLACE).by_page()]

    assert pages == [[seeded.SYSTEM_POOL], ["web"], []]


def test_each_bucket_runs_dry_by_itself(aks, sandbox):
    sandbox.aks.enforce_rate_limits()
    answers = [aks.send("PUT", POOL, {"properties": LEAST}) for _ in range(21)]

    assert [answer.status_code for answer in answers] == [201, *[200] * 19, 429]
    assert (answers[-1].json()["code"], 30 < int(answers[-1].headers["Retry-After"]) <= 60) == ("Throttled", True)
    aks.created("other")

    reads = next(count for count in range(200) if aks.send("GET", POOL).status_code == 429)
    assert 59 <= reads < 100
    assert aks.clusters.get(*PLACE).name == seeded.CLUSTER


def test_an_answer_can_be_lost_over_tls(aks, sandbox):
    sandbox.fault("lost_answer", "CreateAgentPool")

    with pytest.raises(ServiceResponseError):
        aks.create()

    assert aks.get()["count"] == 2
