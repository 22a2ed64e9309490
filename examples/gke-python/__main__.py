import pulumi
import pulumi_nodegroup as nodegroup

config = pulumi.Config()

# The sizes are totals over all of the cluster's zones.
workers = nodegroup.NodeGroup(
    "workers",
    gke={
        "cluster": config.require("cluster"),
        "node_config": {"oauth_scopes": ["cloud-platform"], "shielded_instance_config": {"enable_secure_boot": True}},
    },
    instance_types=["e2-standard-4"],
    min_size=3,
    max_size=21,
    labels={"tier": "web"},
    taints=[{"key": "tier", "value": "web", "effect": nodegroup.TaintEffect.NO_SCHEDULE}],
)

pulumi.export("name", workers.name)
pulumi.export("size", workers.current_size)
