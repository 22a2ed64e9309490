import * as pulumi from "@pulumi/pulumi";
import * as nodegroup from "pulumi-nodegroup";

const config = new pulumi.Config();

// The sizes are totals over all of the cluster's zones.
const workers = new nodegroup.NodeGroup("workers", {
    gke: {
        cluster: config.require("cluster"),
        nodeConfig: { oauthScopes: ["cloud-platform"], shieldedInstanceConfig: { enableSecureBoot: true } },
    },
    instanceTypes: ["e2-standard-4"],
    minSize: 3,
    maxSize: 21,
    labels: { tier: "web" },
    taints: [{ key: "tier", value: "web", effect: "NoSchedule" }],
});

export const name = workers.name;
export const size = workers.currentSize;
