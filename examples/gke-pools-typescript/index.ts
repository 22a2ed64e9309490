import * as pulumi from "@pulumi/pulumi";
import * as nodegroup from "pulumi-nodegroup";

interface Pool {
    machineType: string;
    /** Nodes in each zone. Only a pool whose `max` is above its `min` is autoscaled. */
    min: number;
    max: number;
    diskSizeGb: number;
    diskType: string;
    preemptible?: boolean;
    gpu?: nodegroup.types.input.GkeAcceleratorArgs;
}

const config = new pulumi.Config();

const pools = config.getObject<Record<string, Pool>>("pools") ?? {
    system: { machineType: "e2-standard-4", min: 1, max: 1, diskSizeGb: 50, diskType: "pd-balanced" },
    web: { machineType: "e2-standard-4", min: 1, max: 5, diskSizeGb: 100, diskType: "pd-ssd", preemptible: true },
    inference: {
        machineType: "n1-standard-4",
        min: 0,
        max: 2,
        diskSizeGb: 200,
        diskType: "pd-balanced",
        gpu: {
            acceleratorType: "nvidia-tesla-t4",
            acceleratorCount: 1,
            gpuSharingConfig: { gpuSharingStrategy: "TIME_SHARING", maxSharedClientsPerGpu: 4 },
        },
    },
};
const extraScopes = config.getObject<string[]>("extraOauthScopes") ?? [];

// Neither the live size nor the labels, taints and metadata that GKE adds ever show as a diff.
function createPool(name: string, pool: Pool): nodegroup.NodeGroup {
    return new nodegroup.NodeGroup(
        name,
        {
            instanceTypes: [pool.machineType],
            minSize: pool.min,
            maxSize: pool.max,
            diskSizeGb: pool.diskSizeGb,
            capacityType: pool.preemptible ? "PREEMPTIBLE" : "ON_DEMAND",
            gke: {
                cluster: config.require("cluster"),
                sizesPerZone: true,
                maxPodsPerNode: config.getNumber("maxPodsPerNode") ?? 64,
                nodeConfig: {
                    diskType: pool.diskType,
                    accelerators: pool.gpu ? [pool.gpu] : [],
                    oauthScopes: ["storage-ro", "logging-write", "monitoring", ...extraScopes],
                    kubeletConfig: { cpuCfsQuota: false },
                    workloadMetadataConfig: { mode: "GKE_METADATA" },
                },
            },
        },
        { customTimeouts: { create: "30m", update: "30m", delete: "30m" } },
    );
}

export const names = Object.fromEntries(
    Object.entries(pools).map(([name, pool]) => [name, createPool(name, pool).name]),
);
