"""Azure AKS, as the sandbox seeds it."""

from typing import Any

from support import sandbox_aks as seeded
from support.clouds.cloud import Calls, Cloud
from support.sandbox import Group, Request, Sandbox, with_tls
from support.values import without_none

CLUSTERS = "Microsoft.ContainerService/managedClusters"
PERMISSIONS = {
    f"{CLUSTERS}/read": ["GetManagedCluster", "ListManagedClusters"],
    f"{CLUSTERS}/listClusterUserCredential/action": ["ListClusterUserCredentials"],
    f"{CLUSTERS}/availableAgentPoolVersions/read": ["GetAvailableVersions"],
    f"{CLUSTERS}/agentPools/read": ["GetAgentPool", "ListAgentPools"],
    f"{CLUSTERS}/agentPools/write": ["CreateAgentPool", "UpdateAgentPool"],
    f"{CLUSTERS}/agentPools/delete": ["DeleteAgentPool"],
    f"{CLUSTERS}/agentPools/upgradeProfiles/read": ["GetUpgradeProfile"],
    f"{CLUSTERS}/agentPools/upgradeNodeImageVersion/action": ["UpgradeNodeImageVersion"],
    f"{CLUSTERS}/agentPools/machines/read": ["ListMachines", "GetMachine"],
    f"{CLUSTERS}/agentPools/deleteMachines/action": ["DeleteMachines"],
    "Microsoft.ContainerService/locations/operations/read": ["GetOperationStatus"],
    "Microsoft.Compute/locations/vmSizes/read": ["ListVmSizes"],
    "Microsoft.Authorization/permissions/read": ["ListPermissions"],
}
"""The calls that need each permission."""

TOKEN_CALLS = ("GetEndpoints", "AzureToken", "ManagedIdentityToken", "GitHubToken")


class Aks(Cloud):
    name = "aks"
    cluster_key = "cluster"
    base_block = {"cluster": seeded.CLUSTER_ID}
    instance_types = ("Standard_D2s_v5", "Standard_D4s_v5")
    older_version = "1.33"
    current_version = "1.34"
    roll = ({"version": older_version}, {"version": current_version})
    replacement = {"instanceTypes": [instance_types[1]]}
    example_config = {"cluster": seeded.CLUSTER_ID}
    calls = Calls("CreateAgentPool", "GetManagedCluster", "UpdateAgentPool", "DeleteAgentPool")
    sign_ins = 1
    create_failure = "VMExtensionProvisioningError"
    roll_failure = "PodDrainFailure"
    shows_failed_rolls = True
    stays_failed = True
    name_separator = ""
    cluster_spellings = [seeded.CLUSTER_ID.lower(), f"{seeded.CLUSTER_ID}/", f" {seeded.CLUSTER_ID} "]
    unsupported = {
        "capacityType": {"capacityType": "PREEMPTIBLE"},
        "autoRepair": {"autoRepair": False},
        "upgrade.force": {"upgrade": {"force": True}},
    }
    secret_key = seeded.CLIENT_SECRET

    def environment(self, url: str) -> dict[str, str]:
        return {
            "ARM_RESOURCE_MANAGER_ENDPOINT": url,
            "AZURE_AUTHORITY_HOST": with_tls(url),
            "ARM_SUBSCRIPTION_ID": seeded.SUBSCRIPTION,
            "ARM_TENANT_ID": seeded.TENANT,
            "ARM_CLIENT_ID": seeded.CLIENT_ID,
            "ARM_CLIENT_SECRET": seeded.CLIENT_SECRET,
            # Without these, a client that turns to managed identity would call the VM's metadata address.
            "IDENTITY_ENDPOINT": f"{url}/msi/token",
            "IDENTITY_HEADER": seeded.IDENTITY_HEADER,
        }

    def settings(self, url: str) -> dict[str, Any]:
        identity = {"tenantId": seeded.TENANT, "clientId": seeded.CLIENT_ID, "clientSecret": seeded.CLIENT_SECRET}
        return {"azure": identity | {"resourceManagerEndpoint": url, "authorityHost": with_tls(url)}}

    def import_ids(self, group: Group) -> list[str]:
        return [group.id, group.raw["id"], group.id.lower(), group.id.upper()]

    def create_outside(self, sandbox: Sandbox, name: str, **properties: Any) -> Group:
        """`properties` overrides those of the pool; None removes one."""
        least = {"mode": "User", "vmSize": self.instance_types[0], "count": 2}
        return sandbox.group(sandbox.aks.put_pool(name, without_none(least | properties)))

    def sent_sizes(self, request: Request) -> dict[str, int]:
        """An update sends the count back even with the autoscaler on, and AKS then ignores it."""
        sent = request.json().get("properties", {}) if request.body else {}
        keys = {"min": "minCount", "desired": "count", "max": "maxCount"}
        if sent.get("enableAutoScaling") and request.operation == self.calls.update:
            del keys["desired"]
        return {size: sent[key] for size, key in keys.items() if sent.get(key) is not None}

    def permissions_for(self, request: Request) -> set[str]:
        needed = {permission for permission, calls in PERMISSIONS.items() if request.operation in calls}
        if not needed and request.operation not in TOKEN_CALLS:
            raise LookupError(f"no permission is known for {request.operation}")
        return needed

    def rotated_settings(self, sandbox: Sandbox) -> dict[str, Any]:
        sandbox.aks.put_credentials(seeded.OTHER_CLIENT_ID, secret=seeded.OTHER_CLIENT_SECRET)
        rotated = {"clientId": seeded.OTHER_CLIENT_ID, "clientSecret": seeded.OTHER_CLIENT_SECRET}
        return {"azure": self.settings(sandbox.url)["azure"] | rotated}

    def expire_credentials(self, sandbox: Sandbox, *, expired: bool = True) -> None:
        sandbox.aks.put_credentials(expired=expired)

    def delete_cluster(self, sandbox: Sandbox) -> None:
        sandbox.aks.delete_cluster()

    def upgrade_outside(self, sandbox: Sandbox, group: Group) -> None:
        sandbox.aks.auto_upgrade(group.id)
