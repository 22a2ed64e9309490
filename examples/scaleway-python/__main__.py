import pulumi
import pulumi_nodegroup as nodegroup

config = pulumi.Config()

# The region comes from the cluster's id, and the zone and the root disk follow from it and the node type.
workers = nodegroup.NodeGroup(
    "workers",
    scaleway={"cluster_id": config.require("clusterId"), "kubelet_args": {"maxPods": "80"}},
    instance_types=["PRO2-XS"],
    min_size=2,
    max_size=20,
    auto_repair=True,
    labels={"tier": "web"},
    taints=[{"key": "tier", "value": "web", "effect": nodegroup.TaintEffect.NO_SCHEDULE}],
)

pulumi.export("name", workers.name)
pulumi.export("size", workers.current_size)
