import * as pulumi from "@pulumi/pulumi";
import * as nodegroup from "pulumi-nodegroup";

const config = new pulumi.Config();

// The sizes are totals over the zones. A change of the VM size makes a new pool, and moves the pods to it first.
const workers = new nodegroup.NodeGroup("workers", {
    aks: { cluster: config.require("cluster"), zones: ["1", "2", "3"], osSku: "AzureLinux" },
    instanceTypes: ["Standard_D4s_v5"],
    minSize: 3,
    maxSize: 21,
    labels: { tier: "web" },
    taints: [{ key: "tier", value: "web", effect: "NoSchedule" }],
});

export const name = workers.name;
export const size = workers.currentSize;
