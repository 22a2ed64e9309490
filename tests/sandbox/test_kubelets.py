"""What a test can stage on the sandbox's nodes, seen through a real control plane."""

import re

import pytest

from support.cluster import attached_cluster
from support.control_plane import running_control_plane
from support.kubernetes_api import is_ready
from support.sandbox_kubernetes import NEVER_READY, SUCCEED_AFTER
from support.workloads import ZONE

on_eks = pytest.mark.clouds("eks")
PROVIDER_IDS = {
    "eks": r"aws:///us-east-1[a-c]/i-[0-9a-f]{17}",
    "duplo": r"aws:///us-east-1[a-c]/i-[0-9a-f]{17}",
    "gke": r"gce://demo-project/us-central1-a/gke-node-\d+",
    "aks": r"azure:///subscriptions/[\w-]+/resourceGroups/mc_shop_demo_westeurope/.*/aks-theirs-\d+-vmss/\w+/0",
    "scaleway": r"scaleway://instance/\w+-\w+-1/[0-9a-f-]{36}",
}


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    with running_control_plane(tmp_path_factory.mktemp("control-plane")) as control_plane:
        yield control_plane


@pytest.fixture
def cluster(sandbox, control_plane):
    with attached_cluster(sandbox, control_plane) as cluster:
        yield cluster


def states(cluster):
    return {pod["metadata"]["name"]: (pod["status"]["phase"], is_ready(pod)) for pod in cluster.workloads.pods()}


def test_a_node_has_its_clouds_provider_id(cluster, sandbox, cloud):
    group = cloud.create_outside(sandbox, "theirs")
    cluster.wait_for_nodes()

    assert re.fullmatch(PROVIDER_IDS[cloud.name], cluster.nodes()[group.nodes[0]]["spec"]["providerID"])


@on_eks
def test_the_first_zone_is_chosen_for_later_groups_only(cluster, sandbox, cloud):
    early = cloud.create_outside(sandbox, "early")
    cluster.kubelets.set_first_zone(1)
    late = cloud.create_outside(sandbox, "late")
    cluster.wait_for_nodes()

    assert [cluster.nodes()[group.nodes[0]]["metadata"]["labels"][ZONE] for group in (early, late)] == early.zones


@on_eks
def test_spoiled_nodes_stay_so_until_mended(cluster, sandbox, cloud):
    cluster.kubelets.spoil_new_nodes("never_ready")
    unready = cloud.create_outside(sandbox, "unready").nodes[0]
    cluster.kubelets.spoil_new_nodes("pods_crash")
    crashing = cloud.create_outside(sandbox, "crashing").nodes[0]
    cluster.workloads.pod("waits", nodeName=unready)
    cluster.workloads.pod("crashes", nodeName=crashing)

    cluster.wait_until(lambda: states(cluster) == {"waits": ("Pending", False), "crashes": ("Running", False)})
    assert not is_ready(cluster.nodes()[unready])

    cluster.kubelets.mend_nodes()
    cluster.settle()


def test_pods_follow_a_flapping_node_unless_never_ready(cluster):
    node = cluster.kubelets.add_loose_node({"tier": "spare"})
    cluster.workloads.pod("sound", nodeSelector={"tier": "spare"})
    cluster.workloads.pod("broken", metadata={"annotations": {NEVER_READY: ""}})
    before = {"sound": ("Running", True), "broken": ("Running", False)}
    cluster.wait_until(lambda: states(cluster) == before)

    cluster.kubelets.set_ready(node, False)
    cluster.wait_until(lambda: not cluster.workloads.placement())
    assert not is_ready(cluster.nodes()[node])

    cluster.kubelets.set_ready(node, True)
    cluster.wait_until(lambda: states(cluster) == before)


def test_a_jobs_pod_succeeds_in_time_or_fails_when_evicted(cluster):
    cluster.kubelets.add_loose_node()
    namespace = cluster.workloads.namespace
    for name, seconds in (("short", "0.2"), ("long", "600")):
        metadata = {"labels": {"app": name}, "annotations": {SUCCEED_AFTER: seconds}}
        spec = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "none"}]}
        # With this policy the Job controller counts a pod only once its phase says that it has ended.
        job = {"backoffLimit": 0, "podReplacementPolicy": "Failed", "template": {"metadata": metadata, "spec": spec}}
        cluster.api.create("jobs", namespace, name, spec=job)
    cluster.wait_until(lambda: cluster.workloads.placement("long"))

    cluster.api.delete_all("pods", namespace, labelSelector="app=long", gracePeriodSeconds="30")

    def counts():
        jobs = cluster.api.items("jobs", namespace)
        return [(job["status"].get("failed"), job["status"].get("succeeded")) for job in jobs]

    cluster.wait_until(lambda: counts() == [(1, None), (None, 1)])
