from effects.sample import Sample
from support import sandbox_eks as seeded

TEMPLATE = {"eks.launchTemplate.name": "nodes"}
SSH = {"eks.remoteAccess.sshKeyName": "ops", "eks.remoteAccess.sourceSecurityGroupIds": ["sg-1"]}
REPAIRED = {"autoRepair": True, "eks.nodeRepair": {}}
REBOOT = {
    "nodeMonitoringCondition": "AcceleratedHardwareReady",
    "nodeUnhealthyReason": "NvidiaXID13Error",
    "minRepairWaitTimeMins": 10,
    "repairAction": "Reboot",
}
WARM = {"eks.warmPool.enabled": True}
# Each sample of a node setting has this beside it, so that the group keeps its template.
SET = {"eks.rootVolume.encrypted": True, "upgrade.strategy": "IN_PLACE"}
IMAGED = SET | {"eks.imageId": seeded.IMAGES["AL2023"], "eks.imageFamily": "AL2023"}
POLICY = f"arn:aws:iam::{seeded.ACCOUNT}:policy/extra"
MEMORY = "memory.available"


def templates(sandbox):
    sandbox.eks.add_launch_template_version(sandbox.eks.create_launch_template("nodes"))


def other_region(sandbox):
    for subnet in seeded.PRIVATE_SUBNETS[:2]:
        sandbox.eks.put_subnet(subnet, region="eu-west-1")
    sandbox.eks.put_cluster(region="eu-west-1", subnets=seeded.PRIVATE_SUBNETS[:2])


SAMPLES = [
    Sample({"instanceTypes": ["m5.xlarge"]}, base={"instanceTypes": None}),
    Sample({"capacityType": "SPOT"}),
    Sample({"tags": {"team": "core"}}),
    Sample({"version": "1.34"}, base={"version": "1.33"}),
    Sample({"autoRepair": True}),
    Sample({"upgrade.maxUnavailable": 2}),
    Sample({"upgrade.maxUnavailablePercentage": 50}),
    Sample({"upgrade.maxSurge": 1}),
    Sample({"upgrade.strategy": "IN_PLACE"}),
    Sample({"upgrade.force": True}),
    Sample({"eks.cluster": "other"}, prepare=lambda sandbox: sandbox.eks.put_cluster("other")),
    Sample(
        {"eks.region": "eu-west-1"},
        base={"eks.cluster": seeded.CLUSTER, "eks.subnetIds": seeded.PRIVATE_SUBNETS[:2]},
        prepare=other_region,
    ),
    Sample({"eks.nodeRoleArn": seeded.NODE_ROLE_ARN}),
    Sample({"eks.subnetIds": seeded.PRIVATE_SUBNETS[2:]}),
    Sample({"eks.subnetSelection.type": "PUBLIC"}),
    Sample({"eks.subnetSelection.groupName": "Isolated"}),
    Sample({"eks.subnetSelection.availabilityZones": ["us-east-1c"]}),
    Sample({"eks.subnetSelection.onePerAz": True}),
    Sample({"eks.amiType": "BOTTLEROCKET_x86_64"}),
    Sample(
        {"eks.releaseVersion": lambda sandbox: sandbox.eks.releases()[1]},
        base={"eks.releaseVersion": lambda sandbox: sandbox.eks.releases()[0]},
    ),
    Sample({"eks.launchTemplate.id": lambda sandbox: sandbox.eks.create_launch_template("by-id")}),
    Sample(TEMPLATE, prepare=templates),
    Sample({"eks.launchTemplate.version": "2"}, base=TEMPLATE, prepare=templates),
    Sample(SSH),
    Sample({"eks.remoteAccess.sourceSecurityGroupIds": ["sg-2"]}, base=SSH),
    Sample({"eks.remoteAccess.sshKeyName": "ops", "eks.remoteAccess.allowFromAnywhere": True}),
    Sample({"eks.updateStrategy": "MINIMAL"}),
    Sample({"eks.nodeRepair.maxUnhealthyNodeThresholdCount": 2}, base=REPAIRED),
    Sample({"eks.nodeRepair.maxUnhealthyNodeThresholdPercentage": 50}, base=REPAIRED),
    Sample({"eks.nodeRepair.maxParallelNodesRepairedCount": 2}, base=REPAIRED),
    Sample({"eks.nodeRepair.maxParallelNodesRepairedPercentage": 50}, base=REPAIRED),
    Sample({"eks.nodeRepair.nodeRepairConfigOverrides": [REBOOT]}, base=REPAIRED),
    Sample({"eks.warmPool.enabled": True}, base={"eks.warmPool.enabled": False}),
    Sample({"eks.warmPool.minSize": 1}, base=WARM),
    Sample({"eks.warmPool.maxGroupPreparedCapacity": 3}, base=WARM),
    Sample({"eks.warmPool.poolState": "RUNNING"}, base=WARM),
    Sample({"eks.warmPool.reuseOnScaleIn": True}, base=WARM),
    Sample({"eks.nodeRole": {"permissionsBoundaryArn": POLICY, "extraPolicyArns": [POLICY], "tags": {"a": "1"}}}),
    Sample({"eks.rootVolume": {"type": "gp3", "iops": 4000, "throughput": 250, "encrypted": True, "kmsKeyId": "k"}}),
    Sample({"eks.rootVolume.iops": 4000}, base=SET),
    Sample({"eks.volumes": [{"deviceName": "/dev/xvdf", "sizeGb": 50}]}, base=SET),
    Sample({"eks.metadataOptions": {"httpTokens": "optional", "hopLimit": 2}}, base=SET),
    Sample({"eks.securityGroupIds": ["sg-1"]}, base=SET),
    Sample({"eks.attachClusterSecurityGroup": False}, base=SET | {"eks.securityGroupIds": ["sg-1"]}),
    Sample({"eks.instanceTags": {"team": "core"}}, base=SET),
    Sample({"eks.userData": "#!/bin/sh\ntrue\n"}, base=SET),
    Sample({"eks.imageId": seeded.IMAGES["AL2023"], "eks.imageFamily": "AL2023"}, base=SET),
    Sample({"eks.detailedMonitoring": True}, base=SET),
    Sample({"eks.placementGroup": seeded.SPREAD_PLACEMENT}, base=SET),
    Sample({"eks.capacityReservation.preference": "none"}, base=SET),
    Sample({"eks.capacityReservation.resourceGroupArn": "arn:aws:resource-groups:us-east-1:1:group/a"}, base=SET),
    Sample(
        {"eks.capacityReservation.id": seeded.RESERVATION}, base=SET | {"eks.subnetIds": seeded.PRIVATE_SUBNETS[:1]}
    ),
    Sample({"eks.efa": True}, base=SET | {"instanceTypes": ["p5.48xlarge"]}),
    Sample({"eks.kubelet": {"nodeLabels": {"a": "1"}, "registerWithTaints": ["a=1:NoSchedule"]}}, base=IMAGED),
    Sample(
        {
            "eks.kubelet": {
                **{"maxPods": 50, "podPidsLimit": 4096, "clusterDns": ["169.254.20.10"]},
                **{"kubeReserved": {"cpu": "250m"}, "systemReserved": {"memory": "1Gi"}},
                **{"evictionHard": {MEMORY: "1%"}, "evictionSoft": {MEMORY: "2%"}},
                **{"evictionSoftGracePeriod": {MEMORY: "1m"}},
                **{"imageGcHighThresholdPercent": 70, "imageGcLowThresholdPercent": 50},
                **{"containerLogMaxSize": "50Mi", "containerLogMaxFiles": 3},
                **{"cpuManagerPolicy": "static", "topologyManagerPolicy": "restricted"},
            }
        },
        base=SET,
    ),
]
