// Declares what program.json says, through the TypeScript SDK. ../../program.py describes the file.

import { readFileSync } from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import * as nodegroup from "pulumi-nodegroup";

interface Program {
    providers: Record<string, nodegroup.ProviderArgs>;
    groups: Record<string, { inputs: nodegroup.NodeGroupArgs; options: Options }>;
    lookups: Record<string, string>;
}

type Options = Omit<pulumi.CustomResourceOptions, "provider"> & { provider?: string };

function revive(_key: string, node: unknown): unknown {
    if (typeof node === "object" && node !== null) {
        if ("$secret" in node) {
            return pulumi.secret(node.$secret);
        }
        if ("$later" in node) {
            return pulumi.output(pulumi.runtime.isDryRun() ? pulumi.unknown : node.$later);
        }
    }
    return node;
}

function exportOutputs(name: string, group: nodegroup.NodeGroup): void {
    const { id, cloud, currentSize, labels } = group;
    module.exports[name] = { id, name: group.name, cloud, currentSize, labels };
}

const program: Program = JSON.parse(readFileSync("program.json", "utf8"), revive);
const providers = new Map<string | undefined, nodegroup.Provider>();

for (const [name, settings] of Object.entries(program.providers)) {
    providers.set(name, new nodegroup.Provider(name, settings));
}
for (const [name, { inputs, options }] of Object.entries(program.groups)) {
    exportOutputs(
        name,
        new nodegroup.NodeGroup(name, inputs, { ...options, provider: providers.get(options.provider) }),
    );
}
for (const [name, id] of Object.entries(program.lookups)) {
    exportOutputs(name, nodegroup.NodeGroup.get(name, id));
}
