"""The sandbox and the provider, held against traffic that was recorded from AKS."""

import json

import pytest

from support.clouds.aks import Aks
from vendors.aks_replay import ABSENT, CALLS, Replay, calls_of, pools_in, put_cluster_of

# The sandbox answers as AKS does since 2025, and these two were recorded in 2023.
SECURITY_PROFILE = ("securityProfile", ABSENT, '{"enableSecureBoot": false, "enableVTPM": false}')
NEXT_LINK = ("nextLink", ABSENT, "<link>")
# The recorded cluster is an excerpt.
NETWORK_PROFILE = ("networkProfile", ABSENT, '{"networkPlugin": "kubenet"}')
DIFFERENCES = {
    "Test_AKS_ManagedCluster_20250801_CRUD": set(),
    "test_aks_create_spot_node_pool": {SECURITY_PROFILE},
    "test_aks_nodepool_autoscaler_then_update": {SECURITY_PROFILE},
    "test_aks_nodepool_update_taints_msi": set(),
    "test_aks_update_agentpool_os_sku": set(),
    "test_aks_nodepool_delete_with_ignore_pod_disruption_budget": set(),
    "test_aks_create_gpu_driver_flow": set(),
    "test_aks_nodepool_delete_machines": {NETWORK_PROFILE},
    "test_aks_nodepool_abort": {NEXT_LINK},
}


@pytest.mark.parametrize("source", DIFFERENCES)
def test_the_sandbox_answers_as_aks_did(sandbox, source):
    calls = calls_of(source)
    replay = Replay(sandbox, calls)
    replay.put_earlier_pools(put_cluster_of(sandbox, calls[0]["path"], pools_in(calls[0])[0]))

    assert replay.differences() == DIFFERENCES[source]


def test_the_sandbox_lists_machines_as_aks_did(sandbox):
    calls = calls_of("test_aks_machine_cmds")
    cluster = put_cluster_of(sandbox, calls[0]["path"], None)
    sandbox.aks.put_pool("c000003", {"mode": "User", "count": 2}, cluster)

    assert Replay(sandbox, calls).differences() == set()


def test_the_sandbox_misses_a_cluster_as_the_gateway_did(sandbox):
    calls = calls_of("test_aks_abort")
    sandbox.aks.delete_cluster(put_cluster_of(sandbox, calls[0]["path"], None))

    assert Replay(sandbox, calls).differences() == set()


def respond_as_recorded(sandbox, operation, call):
    body = call["response"]
    sandbox.respond(operation, call["status"], body if isinstance(body, str) else json.dumps(body), call["headers"])


def test_the_provider_polls_on_through_the_recorded_errors(resource, sandbox):
    polls = calls_of("test_aks_nodepool_update_with_nsg_control")[:2]
    outages = [call for call in CALLS if call["status"] in (503, 504)]
    for call in [*outages, *polls]:
        respond_as_recorded(sandbox, "GetOperationStatus", call)
    # A pool that was never seen busy leaves a doubt, so its operation is read.
    sandbox.set_durations(create=0)

    resource.up(Aks().inputs())

    assert [poll.status for poll in sandbox.requests("GetOperationStatus")] == [503, 504, 200, 200]


@pytest.mark.parametrize("call", [call for call in CALLS if call["status"] == 404], ids=["gateway", "AKS"])
def test_the_provider_reads_both_recorded_404s_as_a_cluster_that_is_gone(resource, sandbox, call):
    resource.up(Aks().inputs())
    sandbox.aks.delete_cluster()
    respond_as_recorded(sandbox, "GetManagedCluster", call)

    resource.refresh()

    assert resource.state.current is None
