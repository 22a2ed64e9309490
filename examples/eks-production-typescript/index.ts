import * as pulumi from "@pulumi/pulumi";
import * as nodegroup from "pulumi-nodegroup";

const cluster = new pulumi.Config().require("cluster");
// They reach the instances, volumes and network interfaces too.
const tags = { environment: "production" };

// Any node setting gives a group a launch template, with an encrypted gp3 disk and IMDSv2.
const system = new nodegroup.NodeGroup("system", {
    eks: {
        cluster,
        amiType: "BOTTLEROCKET_ARM_64",
        kubelet: { systemReserved: { cpu: "100m", memory: "256Mi" } },
        nodeRole: { extraPolicyArns: ["arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"] },
    },
    instanceTypes: ["m7g.large"],
    desiredSize: 3,
    taints: [{ key: "CriticalAddonsOnly", value: "true", effect: "NoSchedule" }],
    autoRepair: true,
    tags,
});

// Several types of one size keep Spot capacity coming.
const spot = new nodegroup.NodeGroup("spot", {
    eks: { cluster, kubelet: { maxPods: 50, evictionHard: { "memory.available": "300Mi" } } },
    instanceTypes: ["m7i.xlarge", "m6i.xlarge", "m5.xlarge"],
    capacityType: "SPOT",
    diskSizeGb: 80,
    minSize: 2,
    maxSize: 40,
    tags,
});

// It is empty until the cluster autoscaler sees a pod that tolerates the taint. The NVIDIA image is inferred.
const gpu = new nodegroup.NodeGroup("gpu", {
    eks: { cluster, rootVolume: { iops: 6000, throughput: 500 } },
    instanceTypes: ["g4dn.xlarge"],
    diskSizeGb: 200,
    minSize: 0,
    desiredSize: 0,
    maxSize: 8,
    labels: { "k8s.amazonaws.com/accelerator": "nvidia-tesla-t4" },
    taints: [{ key: "nvidia.com/gpu", effect: "NoSchedule" }],
    tags,
});

export const names = [system.name, spot.name, gpu.name];
export const systemRole = system.eks.apply((eks) => eks?.nodeRoleName);
