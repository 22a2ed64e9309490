"""A cluster of 30 varied groups, made without Pulumi, whose lists come in small pages."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from scaleway.k8s.v1 import CoreV1Taint, CreatePoolRequestUpgradePolicy

from support import sandbox_aks as azure
from support import sandbox_duplo as duplo
from support import sandbox_eks as aws
from support import sandbox_gke as google
from support import sandbox_scaleway as scaleway
from support.clouds.cloud import Cloud
from support.sandbox import Group, Sandbox

SIZE = 30
PAGE = 7
CLUSTERS = {
    "eks": aws.CLUSTER_ARN,
    "gke": google.REGIONAL_CLUSTER_ID,
    "aks": azure.CLUSTER_ID,
    "scaleway": scaleway.CLUSTER_ID,
    "duplo": f"{duplo.WORKSPACE}/{duplo.RESOURCE_GROUP}",
}
# Each becomes a variable of the generated program: keywords, its own imports, and pairs that are nearly the same.
AWKWARD_NAMES = ["default", "class", "static", "pulumi", "nodegroup", "web-1", "web1", "gpu-a", "gpua"]
LABELS = {"tier": "web", "example.com/team-name": "shop", "camelCase": "true"}
TAGS = {"cost:centre": 'R&D "west" ${team}', "Name": "workers"}
# No backslash: in a text of several lines, Pulumi's Python generator does not escape it.
SCRIPT = '#!/bin/bash\necho "${HOME}" `date`\n'

Fields = dict[str, Any]


def create_fleet(sandbox: Sandbox, cloud: Cloud) -> list[Group]:
    sandbox.set_durations(create=0)
    MAKERS[cloud.name](sandbox, cloud)
    groups = sandbox.groups()
    assert len(groups) == SIZE
    for group in groups[::2]:
        if group.min < group.max and group.size < group.max:
            sandbox.autoscale(group.id, group.max)
    sandbox.clear_log()
    return sandbox.groups()


def _mixes(*choices: Sequence[Fields], odd_names: Sequence[str] = ()) -> Iterator[tuple[str, Fields]]:
    """Each group's name, and its turn of each list of choices. Lists of different lengths give different mixes."""
    names = [*AWKWARD_NAMES, *odd_names, *(f"pool-{number}" for number in range(SIZE))][:SIZE]
    for turn, name in enumerate(names):
        yield name, {key: value for each in choices for key, value in each[turn % len(each)].items()}


def _eks(sandbox: Sandbox, cloud: Any) -> None:
    sandbox.eks.set_page_size(PAGE)
    sized = sandbox.eks.create_launch_template("sized", instance_type="m5.large")
    sandbox.eks.create_launch_template("imaged", image_id="ami-0123456789abcdef0")
    sizes = [
        {"scalingConfig": {"minSize": low, "desiredSize": size, "maxSize": high}}
        for low, size, high in [(2, 2, 2), (1, 2, 5), (0, 0, 4), (0, 0, 1)]
    ]
    machines = [
        {},
        {"instanceTypes": ["m7g.large"], "amiType": "AL2023_ARM_64_STANDARD", "diskSize": 80},
        {"instanceTypes": ["m5.large", "m5.xlarge"], "capacityType": "SPOT"},
        {"amiType": "BOTTLEROCKET_x86_64", "remoteAccess": {"ec2SshKey": "ops", "sourceSecurityGroups": ["sg-1"]}},
        {"launchTemplate": {"id": sized}, "instanceTypes": None},
        {"launchTemplate": {"name": "imaged", "version": "1"}},
        {"version": cloud.older_version, "subnets": aws.PUBLIC_SUBNETS, "remoteAccess": {"ec2SshKey": "ops"}},
    ]
    extras = [
        {},
        {"labels": LABELS, "tags": TAGS},
        {"taints": [{"key": "tier", "value": "web", "effect": "NO_SCHEDULE"}, {"key": "a", "effect": "NO_EXECUTE"}]},
        {"updateConfig": {"maxUnavailablePercentage": 50, "updateStrategy": "MINIMAL"}},
        {"updateConfig": {"maxUnavailable": 1}, "nodeRepairConfig": {"enabled": True}},
    ]
    for name, fields in _mixes(sizes, machines, extras, odd_names=["2024-workers", "gpu_a", "GPU-A"]):
        cloud.create_outside(sandbox, name, **fields)


def _gke(sandbox: Sandbox, cloud: Any) -> None:
    sandbox.gke.set_page_size(PAGE)
    sizes = [
        {"initialNodeCount": 1},
        {"initialNodeCount": 1, "autoscaling": {"enabled": True, "minNodeCount": 1, "maxNodeCount": 2}},
        {"initialNodeCount": 0, "autoscaling": {"enabled": True, "totalMaxNodeCount": 6, "locationPolicy": "ANY"}},
        {"initialNodeCount": 2, "locations": [google.ZONE]},
    ]
    gpu = {"acceleratorType": "nvidia-tesla-t4", "acceleratorCount": "1"}
    taints = [{"key": "tier", "value": "web", "effect": "NO_SCHEDULE"}]
    kubelet = {"cpuCfsQuota": False, "podPidsLimit": "2048", "cpuManagerPolicy": "static"}
    linux = {"sysctls": {"net.core.somaxconn": "4096"}, "hugepages": {"hugepageSize2m": 64, "hugepageSize1g": 1}}
    identity = {
        "serviceAccount": google.SERVICE_ACCOUNT,
        "oauthScopes": ["https://www.googleapis.com/auth/cloud-platform"],
    }
    configs = [
        {},
        {"spot": True, "labels": LABELS, "resourceLabels": {"team": "shop"}, "taints": taints},
        {"machineType": "n1-standard-4", "accelerators": [gpu], "localSsdCount": 1},
        {"preemptible": True, "diskSizeGb": 50, "diskType": "pd-ssd", "imageType": "UBUNTU_CONTAINERD"},
        {"kubeletConfig": kubelet, "linuxNodeConfig": linux},
        {"shieldedInstanceConfig": {"enableSecureBoot": True}, "tags": ["web"], **identity},
        {"sandboxConfig": {"type": "GVISOR"}, "gvnic": {"enabled": True}, "metadata": {"setup": SCRIPT}},
    ]
    machines = [{"config": {"machineType": "e2-standard-4"} | config} for config in configs]
    blue_green = {"nodePoolSoakDuration": "60s", "standardRolloutPolicy": {"batchPercentage": 0.3}}
    extras = [
        {},
        {"version": google.OLDER_VERSION, "management": {"autoRepair": False, "autoUpgrade": False}},
        {"upgradeSettings": {"maxSurge": 3, "maxUnavailable": 1}},
        {"upgradeSettings": {"strategy": "BLUE_GREEN", "blueGreenSettings": blue_green}},
        {"maxPodsConstraint": {"maxPodsPerNode": "32"}, "networkConfig": {"enablePrivateNodes": True}},
    ]
    for name, fields in _mixes(sizes, machines, extras):
        sandbox.gke.put_pool({"name": name, **fields}, CLUSTERS["gke"])


def _aks(sandbox: Sandbox, cloud: Any) -> None:
    sandbox.aks.set_page_size(PAGE)
    sandbox.aks.put_cluster(system_pool=False)
    sizes = [
        {},
        {"count": 1, "enableAutoScaling": True, "minCount": 1, "maxCount": 4},
        {"count": 0, "enableAutoScaling": True, "minCount": 0, "maxCount": 3},
        {"count": 0},
    ]
    linux = {"sysctls": {"netCoreSomaxconn": 4096}, "transparentHugePageEnabled": "never", "swapFileSizeMB": 1500}
    machines = [
        {},
        {"vmSize": "Standard_D4s_v5", "osDiskSizeGB": 80, "osDiskType": "Managed", "availabilityZones": ["1", "3"]},
        {"scaleSetPriority": "Spot", "scaleSetEvictionPolicy": "Deallocate", "spotMaxPrice": 0.25},
        {"osSKU": "AzureLinux", "maxPods": 50, "enableFIPS": True},
        {"kubeletConfig": {"cpuManagerPolicy": "static", "failSwapOn": False}, "linuxOSConfig": linux},
        {"enableNodePublicIP": True, "enableEncryptionAtHost": True},
        {"orchestratorVersion": cloud.older_version, "securityProfile": {"enableVTPM": True}},
    ]
    extras = [
        {},
        {"nodeLabels": LABELS, "tags": TAGS},
        {"nodeTaints": ["tier=web:NoSchedule", "a=b:NoExecute"]},
        {"upgradeSettings": {"drainTimeoutInMinutes": 60, "nodeSoakDurationInMinutes": 5}},
        {"scaleDownMode": "Deallocate"},
    ]
    for turn, (name, fields) in enumerate(_mixes(sizes, machines, extras)):
        # A name has no hyphen.
        cloud.create_outside(sandbox, name.replace("-", "0"), mode="User" if turn else "System", **fields)


def _scaleway(sandbox: Sandbox, cloud: Any) -> None:
    sandbox.scaleway.set_page_size(PAGE)
    sizes = [
        {"size": 2, "min_size": 2, "max_size": 2},
        {"autoscaling": True, "size": 1, "min_size": 1, "max_size": 4},
        {"autoscaling": True, "size": 0, "min_size": 0, "max_size": 3},
        {"size": 3, "min_size": 0, "max_size": 1},
    ]
    machines = [
        {},
        {"node_type": "dev1_m", "root_volume_size": 30 * 10**9},
        {"node_type": "PRO2-XS", "root_volume_type": "sbs_15k", "root_volume_size": 50 * 10**9},
        {"zone": "fr-par-2", "public_ip_disabled": True},
        {"placement_group_id": scaleway.OTHER_UUID, "security_group_id": scaleway.OTHER_UUID},
        {"kubelet_args": {"maxPods": "50"}},
        {"max_termination_grace_period": "600s"},
    ]
    extras = [
        {},
        {"labels": LABELS, "tags": ["team=shop", "noprefix=a=b"]},
        {"taints": [CoreV1Taint("tier", "web", "NoSchedule")], "startup_taints": [CoreV1Taint("a", "", "NoExecute")]},
        {"upgrade_policy": CreatePoolRequestUpgradePolicy(max_unavailable=0, max_surge=3)},
        {"autohealing": True},
    ]
    for name, fields in _mixes(sizes, machines, extras, odd_names=["2024-workers", "gpu_a"]):
        cloud.create_outside(sandbox, name, **fields)


def _duplo(sandbox: Sandbox, cloud: Any) -> None:
    sandbox.duplo.set_habits(largest_page=PAGE)
    sizes = [
        {},
        {"minSize": 1, "desiredSize": 2, "maxSize": 5, "enableClusterAutoscaler": True},
        {"minSize": 0, "desiredSize": 0, "maxSize": 4, "enableClusterAutoscaler": True},
        {"minSize": 1, "desiredSize": 3, "maxSize": 3},
    ]
    machines = [
        {},
        {"instanceTypes": ["m7g.large"], "amiType": "AL2023_ARM_64_STANDARD", "diskSizeGb": 80},
        {"instanceTypes": ["m5.large", "m5.xlarge"], "capacityType": "SPOT"},
        {"amiType": "CUSTOM", "imageId": "ami-0123456789abcdef0", "userData": SCRIPT, "userDataMode": "Append"},
        {"volumes": [{"DeviceName": "/dev/sdf", "Ebs": {"VolumeSize": 100, "VolumeType": "io2", "Iops": 4000}}]},
        {"instanceVisibility": "Public"},
        {"kmsKeyId": "11111111-1111-4111-8111-111111111111"},
    ]
    extras = [
        {},
        {"additionalLabels": LABELS, "tags": TAGS},
        {"taints": [{"key": "tier", "value": "web", "effect": "NoSchedule"}]},
        {"allocationTag": "batch"},
        {"provisioner": {"type": "IacNativeTf", "version": "v2"}},
    ]
    for name, fields in _mixes(sizes, machines, extras):
        cloud.create_outside(sandbox, name, **fields)


MAKERS: dict[str, Callable[[Sandbox, Any], None]] = {
    "eks": _eks,
    "gke": _gke,
    "aks": _aks,
    "scaleway": _scaleway,
    "duplo": _duplo,
}
