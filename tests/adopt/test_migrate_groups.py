"""Which groups `migrate` takes from a state, and under what names."""

import pytest

from support.migrate import migrate
from support.plugin import TYPE
from support.states import pulumi_resource, pulumi_state, secret, terraform_block, terraform_state

GROUP = "aws:eks/nodeGroup:NodeGroup"
WEB = pulumi_resource(GROUP, "web", "demo:web")


def test_terraforms_data_sources_and_deposed_copies_are_not_imported(tmp_path):
    copies = [{"attributes": {"id": "demo:new"}}, {"deposed": "00000001", "attributes": {"id": "demo:old"}}]
    state = terraform_state(
        terraform_block("data.aws_eks_node_group.theirs", id="demo:theirs"),
        terraform_block("aws_eks_node_group.web", *copies),
    )

    migration = migrate(tmp_path, state, "state.json", "--terraform", "tofu")

    assert migration.imports == {"web": "demo:new"}
    assert migration.forget_commands == ["tofu state rm \\\n    aws_eks_node_group.web"]
    assert migration.items("1. Finish the replacement of these with `tofu apply`") == ["aws_eks_node_group.web"]


def test_pulumis_lookups_and_pending_deletes_are_not_imported(tmp_path):
    lookup = pulumi_resource(GROUP, "theirs", "demo:theirs", external=True)
    deleted = pulumi_resource(GROUP, "gone", "demo:gone", pendingReplacement=True)

    migration = migrate(tmp_path, pulumi_state(WEB, WEB | {"id": "demo:old", "delete": True}, lookup, deleted))

    assert migration.imports == {"web": "demo:web"}
    assert migration.forgotten == [WEB["urn"]]
    assert migration.items("1. Finish the replacement") == [WEB["urn"], deleted["urn"]]


def test_a_group_is_imported_once(tmp_path):
    twin = pulumi_resource(GROUP, "twin", "demo:web")
    moved = pulumi_resource(GROUP, "batch", "demo:batch")
    ours = pulumi_resource(TYPE, "web", "demo:batch")

    migration = migrate(tmp_path, pulumi_state(WEB, twin, moved, ours))

    assert migration.imports == {"web-2": "demo:web"}
    assert set(migration.forgotten) == {WEB["urn"], twin["urn"], moved["urn"]}


def test_names_stay_distinct_as_variables(tmp_path):
    labels = ["a-b", "a_b", "aB", "a-b-2", "1st", "größe", "节点", "a::b c", "x" * 70, "x" * 71]
    groups = [pulumi_resource(GROUP, label, f"demo:g{index}") for index, label in enumerate(labels)]

    names = list(migrate(tmp_path, pulumi_state(*groups)).imports)

    assert names == [
        "a-b",
        "a_b-2",
        "aB-3",
        "a-b-2-2",
        "group-1st",
        "gr-e",
        "group",
        "a-b-c",
        "x" * 60,
        "x" * 60 + "-2",
    ]


def test_a_key_is_escaped_as_terraform_reads_it(tmp_path):
    instance = {"index_key": 'it\'s "${a}"\\\n', "attributes": {"id": "demo:web"}}
    state = terraform_state(terraform_block('module.pools["a.b"].aws_eks_node_group.this', instance))

    forgotten = migrate(tmp_path, state).forgotten

    assert forgotten == [r"""module.pools["a.b"].aws_eks_node_group.this["it's \"$${a}\"\\\n"]"""]


def test_opentofus_registry_chooses_its_command(tmp_path):
    block = terraform_block("aws_eks_node_group.web", id="demo:web")
    block["provider"] = 'provider["registry.opentofu.org/hashicorp/aws"]'

    commands = migrate(tmp_path, terraform_state(block)).commands

    assert [command.split()[:2] for command in commands] == [["pulumi", "import"], ["tofu", "state"], ["tofu", "plan"]]


SENSITIVE = {
    "attributes": {"id": "demo:hush", "node_group_name": "hush"},
    "sensitive_attributes": [[{"type": "get_attr", "value": "node_group_name"}]],
}
SHOWN = {"address": "aws_eks_node_group.web", "mode": "managed", "type": "aws_eks_node_group"}
SHOWN |= {"values": SENSITIVE["attributes"], "sensitive_values": {"node_group_name": True}}


@pytest.mark.parametrize(
    "state",
    [
        pulumi_state(pulumi_resource(GROUP, "web", "demo:hush", {"nodeGroupName": secret()})),
        pulumi_state(pulumi_resource(GROUP, "web", "demo:hush", inputs={"nodeGroupName": secret("hush")})),
        terraform_state(terraform_block("aws_eks_node_group.web", SENSITIVE)),
        {"format_version": "1.0", "values": {"root_module": {"resources": [SHOWN]}}},
    ],
)
def test_an_id_that_holds_a_secret_is_not_copied(tmp_path, state):
    migration = migrate(tmp_path, state, fails=True)

    assert "its node_group_name is secret" in migration.output
    assert "hush" not in migration.output
    assert migration.imports == {}


def test_a_secret_arn_gives_way_to_the_id(tmp_path):
    state = pulumi_state(WEB | {"outputs": {"arn": secret("hush"), "labels": {"key": secret("hush")}}})

    migration = migrate(tmp_path, state)

    assert migration.imports == {"web": "demo:web"}
    assert "hush" not in migration.output


def test_nodes_that_cannot_be_moved_are_named(tmp_path):
    self_managed = pulumi_resource("eks:index:NodeGroupV2", "classic")
    cluster = pulumi_resource("gcp:container/cluster:Cluster", "gke", "x", {"nodePools": [{"name": "default-pool"}]})

    notes = migrate(tmp_path, pulumi_state(WEB | {"initErrors": ["timeout"]}, self_managed, cluster)).items("Take note")

    assert [note.split()[0] for note in notes] == [WEB["urn"], self_managed["urn"], cluster["urn"]]
