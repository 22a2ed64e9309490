import pulumi
import pulumi_nodegroup as nodegroup

config = pulumi.Config()

# DUPLO_HOST and DUPLO_TOKEN say where the portal is. DuploCloud picks the subnets and the Arm image.
workers = nodegroup.NodeGroup(
    "workers",
    duplo={
        "workspace_id": config.require("workspaceId"),
        "environment_id": config.require("environmentId"),
        "resource_group_id": config.require("resourceGroupId"),
        "scope_ids": [config.require("scopeId")],
        "allocation_tag": "web",
    },
    instance_types=["m7g.large"],
    min_size=2,
    max_size=20,
    labels={"tier": "web"},
    taints=[{"key": "tier", "value": "web", "effect": nodegroup.TaintEffect.NO_SCHEDULE}],
)

pulumi.export("name", workers.name)
pulumi.export("status", workers.status)
