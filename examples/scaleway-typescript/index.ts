import * as pulumi from "@pulumi/pulumi";
import * as nodegroup from "pulumi-nodegroup";

const config = new pulumi.Config();

// The region comes from the cluster's id, and the zone and the root disk follow from it and the node type.
const workers = new nodegroup.NodeGroup("workers", {
    scaleway: { clusterId: config.require("clusterId"), kubeletArgs: { maxPods: "80" } },
    instanceTypes: ["PRO2-XS"],
    minSize: 2,
    maxSize: 20,
    autoRepair: true,
    labels: { tier: "web" },
    taints: [{ key: "tier", value: "web", effect: "NoSchedule" }],
});

export const name = workers.name;
export const size = workers.currentSize;
