"""Our requests, held against what Scaleway's Python SDK sends for the same calls."""

import base64
import json
from urllib.parse import parse_qsl

import pytest
from scaleway.instance.v1 import InstanceV1API
from scaleway.ipam.v1 import IpamV1API
from scaleway.k8s.v1 import CoreV1Taint, CreatePoolRequestUpgradePolicy, UpdatePoolRequestUpgradePolicy

from support import sandbox_scaleway as seeded
from support.clouds.scaleway import Scaleway

UUID = seeded.OTHER_UUID
TAINT = {"key": "tier", "value": "web", "effect": "NoSchedule"}
BARE_TAINT = {"key": "warming", "effect": "NoExecute"}
SDK_TAINT, SDK_BARE_TAINT = CoreV1Taint(**TAINT), CoreV1Taint(value=None, **BARE_TAINT)

LIVE_BLOCK = {
    "tags": ["team=shop"],
    "kubeletArgs": {"maxPods": "50"},
    "securityGroupId": f"fr-par-1/{UUID}",
    "maxTerminationGracePeriod": "10m",
    "startupTaints": [BARE_TAINT],
}
LIVE_PORTABLE = {
    "minSize": 0,
    "desiredSize": 3,
    "maxSize": 5,
    "autoRepair": True,
    "labels": {"tier": "web"},
    "taints": [TAINT],
    "upgrade": {"maxUnavailable": 0, "maxSurge": 2},
}
PATCHABLE = {
    "size": 3,
    "min_size": 0,
    "max_size": 5,
    "autoscaling": True,
    "autohealing": True,
    "tags": ["team=shop"],
    "kubelet_args": {"maxPods": "50"},
    "security_group_id": UUID,
    "max_termination_grace_period": "600s",
}


@pytest.fixture
def cloud():
    return Scaleway()


def sent_writes(sandbox):
    """The writes since the last call. The SDK sends `{}` where there is no body."""
    writes = [(write.method, write.path, write.json() if write.body else {}) for write in sandbox.writes()]
    sandbox.clear_log()
    return writes


def test_a_create_with_every_input(resource, sandbox, cloud):
    fixed = {"containerRuntime": "containerd", "publicIpDisabled": True, "rootVolumeType": "sbs_15k"}
    fixed |= {"placementGroupId": UUID, "privateNetworkId": UUID, "userData": {"cloud-init": "#cloud-config"}}
    resource.up(cloud.inputs(block=LIVE_BLOCK | fixed, name="web", diskSizeGb=50, **LIVE_PORTABLE))
    ours, labels = sent_writes(sandbox), sandbox.group().labels
    sandbox.delete_group(resource.id)

    cloud.api(sandbox).create_pool(
        cluster_id=seeded.CLUSTER_UUID,
        name="web",
        node_type="PRO2-XXS",
        container_runtime="containerd",
        public_ip_disabled=True,
        root_volume_type="sbs_15k",
        root_volume_size=50 * 10**9,
        placement_group_id=UUID,
        private_network_id=UUID,
        user_data={"cloud-init": base64.b64encode(b"#cloud-config").decode()},
        labels=labels,
        taints=[SDK_TAINT],
        startup_taints=[SDK_BARE_TAINT],
        upgrade_policy=CreatePoolRequestUpgradePolicy(max_unavailable=0, max_surge=2),
        **PATCHABLE,
    )

    assert ours == sent_writes(sandbox)


def test_every_update_and_the_delete(resource, sandbox, cloud):
    with cloud.before_cluster_upgrade(sandbox):
        resource.up(cloud.inputs())
    sandbox.clear_log()
    resource.up(cloud.inputs(block=LIVE_BLOCK, version="1.36", **LIVE_PORTABLE))
    pool = sandbox.group()
    resource.destroy()
    ours = sent_writes(sandbox)
    sandbox.respond(None, 200, json.dumps(pool.raw), times=None)

    api, pool_id = cloud.api(sandbox), pool.raw["id"]
    api.set_pool_labels(pool_id=pool_id, labels=pool.labels)
    api.set_pool_taints(pool_id=pool_id, taints=[SDK_TAINT])
    api.set_pool_startup_taints(pool_id=pool_id, startup_taints=[SDK_BARE_TAINT])
    policy = UpdatePoolRequestUpgradePolicy(max_unavailable=0, max_surge=2)
    api.update_pool(pool_id=pool_id, upgrade_policy=policy, **PATCHABLE)
    api.upgrade_pool(pool_id=pool_id, version=seeded.VERSION)
    api.delete_pool(pool_id=pool_id)

    assert ours == sent_writes(sandbox)


def test_every_read_has_the_sdks_path_and_parameters(resource, sandbox, cloud):
    def reads():
        requests = [request for request in sandbox.requests() if not request.write]
        sandbox.clear_log()
        return {(request.path, frozenset(parse_qsl(request.query))) for request in requests}

    resource.up(cloud.inputs(block={"kubeletArgs": {"maxPods": "50"}}))
    resource.get(resource.id)
    ours = reads()

    client, api, page = cloud.client(sandbox), cloud.api(sandbox), {"page": 1, "page_size": 100}
    network = api.get_cluster(cluster_id=seeded.CLUSTER_UUID).private_network_id
    api.list_pools(cluster_id=seeded.CLUSTER_UUID, **page)
    api.list_nodes(cluster_id=seeded.CLUSTER_UUID, **page)
    api.get_pool(pool_id=sandbox.group().raw["id"])
    api.list_versions()
    InstanceV1API(client).list_servers_types(page=1, per_page=100)
    filters = {"project_id": seeded.PROJECT, "private_network_id": network, "resource_type": "instance_private_nic"}
    IpamV1API(client).list_i_ps(**filters, **page)

    assert ours == reads()
