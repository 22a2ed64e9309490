import pulumi
import pulumi_nodegroup as nodegroup

cluster = pulumi.Config().require("cluster")
# They reach the instances, volumes and network interfaces too.
tags = {"environment": "production"}

# Any node setting gives a group a launch template, with an encrypted gp3 disk and IMDSv2.
system = nodegroup.NodeGroup(
    "system",
    eks={
        "cluster": cluster,
        "ami_type": "BOTTLEROCKET_ARM_64",
        "kubelet": {"system_reserved": {"cpu": "100m", "memory": "256Mi"}},
        "node_role": {"extra_policy_arns": ["arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"]},
    },
    instance_types=["m7g.large"],
    desired_size=3,
    taints=[{"key": "CriticalAddonsOnly", "value": "true", "effect": nodegroup.TaintEffect.NO_SCHEDULE}],
    auto_repair=True,
    tags=tags,
)

# Several types of one size keep Spot capacity coming.
spot = nodegroup.NodeGroup(
    "spot",
    eks={"cluster": cluster, "kubelet": {"max_pods": 50, "eviction_hard": {"memory.available": "300Mi"}}},
    instance_types=["m7i.xlarge", "m6i.xlarge", "m5.xlarge"],
    capacity_type=nodegroup.CapacityType.SPOT,
    disk_size_gb=80,
    min_size=2,
    max_size=40,
    tags=tags,
)

# It is empty until the cluster autoscaler sees a pod that tolerates the taint. The NVIDIA image is inferred.
gpu = nodegroup.NodeGroup(
    "gpu",
    eks={"cluster": cluster, "root_volume": {"iops": 6000, "throughput": 500}},
    instance_types=["g4dn.xlarge"],
    disk_size_gb=200,
    min_size=0,
    desired_size=0,
    max_size=8,
    labels={"k8s.amazonaws.com/accelerator": "nvidia-tesla-t4"},
    taints=[{"key": "nvidia.com/gpu", "effect": nodegroup.TaintEffect.NO_SCHEDULE}],
    tags=tags,
)

pulumi.export("names", [system.name, spot.name, gpu.name])
pulumi.export("systemRole", system.eks.apply(lambda eks: eks and eks.node_role_name))
