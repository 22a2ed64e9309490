import pulumi
import pulumi_nodegroup as nodegroup

config = pulumi.Config()

# The node role, the private subnets and the Arm image are worked out from the cluster and the instance type.
workers = nodegroup.NodeGroup(
    "workers",
    eks={"cluster": config.require("cluster")},
    instance_types=["m7g.large"],
    min_size=2,
    max_size=20,
    labels={"tier": "web"},
    taints=[{"key": "tier", "value": "web", "effect": nodegroup.TaintEffect.NO_SCHEDULE}],
)

pulumi.export("name", workers.name)
pulumi.export("size", workers.current_size)
