import * as pulumi from "@pulumi/pulumi";
import * as nodegroup from "pulumi-nodegroup";

const config = new pulumi.Config();

// The node role, the private subnets and the Arm image are worked out from the cluster and the instance type.
const workers = new nodegroup.NodeGroup("workers", {
    eks: { cluster: config.require("cluster") },
    instanceTypes: ["m7g.large"],
    minSize: 2,
    maxSize: 20,
    labels: { tier: "web" },
    taints: [{ key: "tier", value: "web", effect: "NoSchedule" }],
});

export const name = workers.name;
export const size = workers.currentSize;
