"""From each kind of state to an empty preview. tests/peer does so for the states that the real OpenTofu writes."""

import json
import subprocess

import pytest

from support import sandbox_aks as aks
from support import sandbox_duplo as duplo
from support import sandbox_eks as aws
from support import sandbox_gke as gke
from support import sandbox_scaleway as scaleway
from support.migrate import import_and_preview, migrate
from support.states import pulumi_resource, pulumi_state, terraform_block, terraform_state


@pytest.fixture
def language():
    return "yaml"


@pytest.fixture
def groups(sandbox, cloud):
    made = [cloud.create_outside(sandbox, name) for name in ("web", "batch")]
    sandbox.clear_log()
    return made


@pytest.fixture
def adopt(stack, sandbox, groups):
    """Migrate a state that holds `groups`, and see them imported with no change and no write."""

    def adopt(state):
        migration = migrate(stack.directory, state)
        assert sandbox.requests() == []
        assert import_and_preview(stack, migration) == dict.fromkeys(migration.imports, "same")
        assert {resource["id"] for resource in stack.resources()} == {group.id for group in groups}
        assert sandbox.writes() == []
        return migration

    return adopt


def eks_group(group, **options):
    outputs = {"arn": group.id, "clusterName": aws.CLUSTER, "nodeRoleArn": aws.NODE_ROLE_ARN}
    return pulumi_resource("aws:eks/nodeGroup:NodeGroup", group.name, f"{aws.CLUSTER}:{group.name}", outputs, **options)


@pytest.mark.clouds("eks")
def test_pulumi_aws_and_pulumi_eks(adopt, groups, stack, cloud):
    cluster = pulumi_resource("aws:eks/cluster:Cluster", "cluster", aws.CLUSTER, {"name": aws.CLUSTER})
    role = pulumi_resource("aws:iam/role:Role", "the nodes' $role", "demo-nodes", {"arn": aws.NODE_ROLE_ARN})
    attachment = pulumi_resource(
        "aws:iam/rolePolicyAttachment:RolePolicyAttachment", "worker", "x", {"role": "demo-nodes"}, uses=(role,)
    )
    plain = eks_group(groups[0], uses=(cluster, role, attachment), protect=True)
    component = pulumi_resource("eks:index:ManagedNodeGroup", "batch", uses=(cluster, role))
    wrapped = eks_group(groups[1], parent=component, uses=(cluster, role))

    migration = adopt(pulumi_state(cluster, role, attachment, plain, component, wrapped))

    assert list(migration.imports) == ["web", "batch"]
    assert migration.kept == [cluster["urn"]]
    stack.run("stack", "init", "old")
    stack.run("stack", "import", "--file", "state.json")
    script = "\n".join(migration.forget_commands)
    subprocess.run(["sh", "-ec", script], cwd=stack.directory, env=stack.environment, check=True)
    left = json.loads(stack.run("stack", "export").output)["deployment"]["resources"]
    assert [each["type"] for each in left] == ["pulumi:pulumi:Stack", cluster["type"]]


@pytest.mark.clouds("gke")
def test_pulumi_gcp_in_a_checkpoint_file(adopt, groups, cloud):
    type, outputs = "gcp:container/nodePool:NodePool", {"project": gke.PROJECT, "cluster": gke.CLUSTER}
    old_form_of_id = cloud.import_ids(groups[1])[-1]
    export = pulumi_state(
        pulumi_resource(type, "web", groups[0].id, outputs), pulumi_resource(type, "batch", old_form_of_id, outputs)
    )

    migration = adopt({"version": 3, "checkpoint": {"stack": "old", "latest": export["deployment"]}})

    assert migration.imports == {"web": groups[0].id, "batch": f"{gke.PROJECT}/{old_form_of_id}"}


@pytest.mark.clouds("aks")
def test_pulumi_azure_and_azure_native(adopt, groups, cloud):
    classic = "azure:containerservice/kubernetesClusterNodePool:KubernetesClusterNodePool"
    pools = [
        pulumi_resource(classic, "web", groups[0].id, {"kubernetesClusterId": aks.CLUSTER_ID}),
        # It keeps the id as Azure's answers spell it.
        pulumi_resource("azure-native:containerservice:AgentPool", "batch", groups[1].raw["id"]),
    ]

    assert adopt(pulumi_state(*pools)).forgotten == [pool["urn"] for pool in reversed(pools)]


@pytest.mark.clouds("scaleway")
def test_both_of_pulumis_types_for_scaleway(adopt, groups, cloud):
    types = ["scaleway:kubernetes/pool:Pool", "scaleway:index/kubernetesNodePool:KubernetesNodePool"]
    pools = [
        pulumi_resource(type, group.name, group.id, {"clusterId": scaleway.CLUSTER_ID})
        for type, group in zip(types, groups, strict=True)
    ]

    assert adopt(pulumi_state(*pools)).forgotten == [pool["urn"] for pool in reversed(pools)]


@pytest.mark.clouds("scaleway")
def test_terraform_for_scaleway_with_count(adopt, groups, cloud):
    instances = [{"index_key": index, "attributes": {"id": group.id}} for index, group in enumerate(groups)]

    migration = adopt(terraform_state(terraform_block("module.k8s.scaleway_k8s_pool.this", *instances)))

    assert list(migration.imports) == ["k8s-0", "k8s-1"]
    assert migration.forgotten == [f"module.k8s.scaleway_k8s_pool.this[{index}]" for index in (1, 0)]
    assert migration.commands[1].startswith("terraform state rm ")


@pytest.mark.clouds("duplo")
def test_terraform_for_duplo_with_for_each(adopt, groups, cloud):
    place = {"workspace_id": duplo.WORKSPACE, "resource_group_id": duplo.RESOURCE_GROUP}
    instances = [{"index_key": group.name, "attributes": {"id": group.id, **place}} for group in groups]
    owner = terraform_block("duploai_resource_group.eks", id=f"{duplo.WORKSPACE}/{duplo.RESOURCE_GROUP}")

    migration = adopt(terraform_state(owner, terraform_block("duploai_node_group.nodes", *instances)))

    assert list(migration.imports) == ["nodes-web", "nodes-batch"]
    assert migration.kept == ["duploai_resource_group.eks"]
