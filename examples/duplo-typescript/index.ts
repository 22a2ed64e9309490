import * as pulumi from "@pulumi/pulumi";
import * as nodegroup from "pulumi-nodegroup";

const config = new pulumi.Config();

// DUPLO_HOST and DUPLO_TOKEN say where the portal is. DuploCloud picks the subnets and the Arm image.
const workers = new nodegroup.NodeGroup("workers", {
    duplo: {
        workspaceId: config.require("workspaceId"),
        environmentId: config.require("environmentId"),
        resourceGroupId: config.require("resourceGroupId"),
        scopeIds: [config.require("scopeId")],
        allocationTag: "web",
    },
    instanceTypes: ["m7g.large"],
    minSize: 2,
    maxSize: 20,
    labels: { tier: "web" },
    taints: [{ key: "tier", value: "web", effect: "NoSchedule" }],
});

export const name = workers.name;
export const status = workers.status;
