"""`getNodeGroups` and `getNodeGroup`, called from both SDKs."""

from adopt.fleet import CLUSTERS, LABELS, create_fleet

TYPESCRIPT = """
import * as pulumi from "@pulumi/pulumi";
import * as nodegroup from "pulumi-nodegroup";

const config = new pulumi.Config();
const cluster = config.require("cluster");
const facts = ({ id, name, labels, maxSize }: nodegroup.GetNodeGroupResult) => [id, name, labels, maxSize];

export const listed = nodegroup.getNodeGroupsOutput({ cluster }).groups.apply((groups) =>
    groups.map(({ id, name, status }) => [id, name, status]),
);
export const byId = nodegroup.getNodeGroup({ id: config.require("id") }).then(facts);
export const byName = nodegroup.getNodeGroupOutput({ cluster, name: config.require("name") }).apply(facts);
"""

PYTHON = """
import pulumi
import pulumi_nodegroup as nodegroup

config = pulumi.Config()
cluster = config.require("cluster")
facts = lambda group: [group.id, group.name, group.labels, group.max_size]

listed = nodegroup.get_node_groups(cluster=cluster).groups
pulumi.export("listed", [[group.id, group.name, group.status] for group in listed])
pulumi.export("byId", facts(nodegroup.get_node_group(id=config.require("id"))))
pulumi.export("byName", nodegroup.get_node_group_output(cluster=cluster, name=config.require("name")).apply(facts))
"""

PROGRAMS = {"typescript": ("index.ts", TYPESCRIPT), "python": ("__main__.py", PYTHON)}


def test_the_functions_find_the_groups_of_every_page(stack, sandbox, cloud):
    groups = create_fleet(sandbox, cloud)
    wanted = [group for group in groups if group.labels == LABELS and group.min == 0 < group.max][-1]
    sandbox.edit_group(wanted.id, labels=LABELS | {"pulumi-nodegroup/owner": "a", "pulumi-nodegroup/draining": "true"})
    file, program = PROGRAMS[stack.language]
    (stack.directory / file).write_text(program)
    config = {"cluster": CLUSTERS[cloud.name], "id": wanted.id, "name": wanted.name}

    stack.up(*(f"--config={key}={value}" for key, value in config.items()))

    exports = stack.exports()
    assert sorted(exports["listed"]) == sorted([group.id, group.name, "ACTIVE"] for group in groups)
    assert exports["byId"] == exports["byName"] == [wanted.id, wanted.name, LABELS, wanted.max]
    assert sandbox.writes() == []
