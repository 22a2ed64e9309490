"""What `migrate` makes of the states of azurerm, and of Pulumi's azure and azure-native."""

import pytest

from support.migrate import migrate
from support.plugin import TYPE
from support.sandbox_aks import CLUSTER, CLUSTER_ID, resource_id, subnet_id
from support.states import pulumi_resource, pulumi_state, secret, terraform_block, terraform_state

POOL_ID = f"{CLUSTER_ID}/agentPools/web"
PLACEMENT = resource_id("Microsoft.Compute/proximityPlacementGroups", "near")
PREFIX = resource_id("Microsoft.Network/publicIPPrefixes", "nodes")
HOSTS = resource_id("Microsoft.Compute/hostGroups", "hosts")
RESERVED = resource_id("Microsoft.Compute/capacityReservationGroups", "reserved")
PORTS = resource_id("Microsoft.Network/applicationSecurityGroups", "ports")
NATIVE = "azure-native:containerservice:AgentPool"


def test_what_only_azurerms_pools_use_is_forgotten_in_whatever_case_it_is_named(tmp_path):
    leaving = {
        "azurerm_kubernetes_cluster_node_pool.web": {
            "id": POOL_ID,
            "kubernetes_cluster_id": CLUSTER_ID.lower(),
            "vnet_subnet_id": subnet_id("nodes"),
            "proximity_placement_group_id": PLACEMENT.upper(),
            "node_public_ip_prefix_id": PREFIX,
            "host_group_id": HOSTS,
            "capacity_reservation_group_id": RESERVED,
            "node_network_profile": [{"application_security_group_ids": [PORTS]}],
        },
        "azurerm_proximity_placement_group.near": {"id": PLACEMENT},
        "azurerm_public_ip_prefix.nodes": {"id": PREFIX},
        "azurerm_role_assignment.prefix": {"scope": PREFIX},
        "azurerm_dedicated_host_group.hosts": {"id": HOSTS},
        "azurerm_dedicated_host.first": {"dedicated_host_group_id": HOSTS},
        "azurerm_capacity_reservation_group.reserved": {"id": RESERVED},
        "azurerm_capacity_reservation.first": {"capacity_reservation_group_id": RESERVED},
        "azurerm_application_security_group.ports": {"id": PORTS},
    }
    kept = {
        "azurerm_kubernetes_cluster.demo": {"id": CLUSTER_ID},
        "azurerm_subnet.nodes": {"id": subnet_id("nodes")},
        "azurerm_role_assignment.subnet": {"scope": subnet_id("nodes")},
    }
    namesakes = {
        "azurerm_subnet.elsewhere": {"id": subnet_id("nodes", network="other")},
        "azurerm_proximity_placement_group.elsewhere": {"id": PLACEMENT.replace("/shop/", "/other/")},
    }
    blocks = [terraform_block(address, **values) for address, values in (leaving | kept | namesakes).items()]

    migration = migrate(tmp_path, terraform_state(*blocks))

    assert migration.imports == {"web": POOL_ID}
    assert set(migration.forgotten) == set(leaving)
    assert set(migration.kept) == set(kept)


def test_a_placement_group_that_the_default_pool_is_in_is_kept(tmp_path):
    placement = "azurerm_proximity_placement_group.near"
    default_pool = [{"name": "system", "proximity_placement_group_id": PLACEMENT}]
    state = terraform_state(
        terraform_block(placement, id=PLACEMENT),
        terraform_block("azurerm_kubernetes_cluster.demo", uses=(placement,), default_node_pool=default_pool),
        terraform_block("azurerm_kubernetes_cluster_node_pool.web", id=POOL_ID, proximity_placement_group_id=PLACEMENT),
    )

    migration = migrate(tmp_path, state)

    assert migration.items("KEEP") == [f"{placement} (needed by azurerm_kubernetes_cluster.demo)"]
    assert migration.imports == {"web": POOL_ID}
    (note,) = migration.items("Take note")
    assert note.startswith("azurerm_kubernetes_cluster.demo is left out")
    assert "default_node_pool" in note


@pytest.mark.parametrize(
    "package", ["azure-native:{}", "azure-native:{}/v20240901", "azure-native_{0}_v20240902preview:{0}"]
)
def test_azure_native_with_and_without_an_api_version(tmp_path, package):
    def type(module, name):
        return f"{package.format(module)}:{name}"

    profiles = {"name": CLUSTER, "agentPoolProfiles": [{"name": "system"}, {"name": "web"}]}
    cluster = pulumi_resource(type("containerservice", "ManagedCluster"), "demo", CLUSTER_ID, profiles)
    hosts = pulumi_resource(type("compute", "DedicatedHostGroup"), "hosts", HOSTS, {"name": "hosts"})
    host = pulumi_resource(type("compute", "DedicatedHost"), "first", "x", inputs={"hostGroupName": "hosts"})
    outputs = {"name": "web", "hostGroupID": HOSTS}
    pool = pulumi_resource(
        type("containerservice", "AgentPool"), "web", POOL_ID, outputs, inputs={"resourceName": CLUSTER}
    )
    others = [
        pulumi_resource(type(module, "AgentPool"), module, "x")
        for module in ("containerregistry", "hybridcontainerservice")
    ]

    migration = migrate(tmp_path, pulumi_state(cluster, hosts, host, pool, *others))

    assert migration.imports == {"web": POOL_ID}
    assert migration.forgotten == [pool["urn"], host["urn"], hosts["urn"]]
    assert migration.kept == [cluster["urn"]]
    assert [note.split()[0] for note in migration.items("Take note")] == [cluster["urn"]]


def test_a_pool_that_is_imported_under_another_spelling_is_only_forgotten(tmp_path):
    theirs = pulumi_resource(NATIVE, "web", POOL_ID.replace("resourceGroups/shop", "resourcegroups/Shop"))

    migration = migrate(tmp_path, pulumi_state(theirs, pulumi_resource(TYPE, "web", POOL_ID)))

    assert migration.imports == {}
    assert migration.forgotten == [theirs["urn"]]


def test_an_id_that_shows_a_secret_resource_group_is_not_copied(tmp_path):
    pool = pulumi_resource(NATIVE, "web", POOL_ID, inputs={"resourceGroupName": secret()})

    migration = migrate(tmp_path, pulumi_state(pool), fails=True)

    assert "its resource_group_name is secret" in migration.output
    assert POOL_ID not in migration.output
