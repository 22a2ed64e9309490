import pulumi
import pulumi_nodegroup as nodegroup

config = pulumi.Config()

# The sizes are totals over the zones. A change of the VM size makes a new pool, and moves the pods to it first.
workers = nodegroup.NodeGroup(
    "workers",
    aks={"cluster": config.require("cluster"), "zones": ["1", "2", "3"], "os_sku": "AzureLinux"},
    instance_types=["Standard_D4s_v5"],
    min_size=3,
    max_size=21,
    labels={"tier": "web"},
    taints=[{"key": "tier", "value": "web", "effect": nodegroup.TaintEffect.NO_SCHEDULE}],
)

pulumi.export("name", workers.name)
pulumi.export("size", workers.current_size)
