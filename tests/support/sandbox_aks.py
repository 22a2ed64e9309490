"""The sandbox's Azure actions, which tests/sandbox/src/clouds/aks/README.md describes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from support.sandbox import Sandbox

SUBSCRIPTION = "00000000-0000-4000-8000-00000000a2e5"
TENANT = "7e4a4700-0000-4000-8000-000000000001"
CLIENT_ID = "c11e4700-0000-4000-8000-000000000001"
CLIENT_SECRET = "sandbox~azure.secret"
FEDERATED_TOKEN = "sandbox-federated-token"
IDENTITY_HEADER = "sandbox-identity-header"
GITHUB_REQUEST_TOKEN = "sandbox-github-request"
RESOURCE_GROUP = "shop"
CLUSTER = "demo"
LOCATION = "westeurope"
SYSTEM_POOL = "system"
VERSION = "1.34.2"
OLDER_VERSION = "1.33.5"
RESOURCE_MANAGER = "https://management.azure.com"
KUBERNETES_AUDIENCE = "6dae42f8-4368-4678-94ff-3960e28e3630"

# Not seeded: for what a test adds or refers to.
OTHER_CLIENT_ID = "c11e4700-0000-4000-8000-000000000002"
OTHER_CLIENT_SECRET = "sandbox~azure.rotated"


def resource_id(kind: str, name: str) -> str:
    """The id of something in the seeded resource group. `kind` is like `Microsoft.Compute/snapshots`."""
    return f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{RESOURCE_GROUP}/providers/{kind}/{name}"


def subnet_id(name: str, network: str = "shop") -> str:
    return resource_id("Microsoft.Network/virtualNetworks", f"{network}/subnets/{name}")


CLUSTER_ID = resource_id("Microsoft.ContainerService/managedClusters", CLUSTER)


class Aks:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def _call(self, action: str, /, **arguments: Any) -> Any:
        return self._sandbox.call(f"aks/{action}", **arguments)

    def put_cluster(
        self,
        name: str = CLUSTER,
        *,
        resource_group: str = RESOURCE_GROUP,
        subscription: str = SUBSCRIPTION,
        location: str | None = None,
        version: str | None = None,
        current_version: str | None = None,
        state: str | None = None,
        stopped: bool | None = None,
        entra: bool | None = None,
        private: bool | None = None,
        etags: bool | None = None,
        auto_provisioning: bool | None = None,
        network: Literal["overlay", "kubenet", "flat"] | None = None,
        shortage: Literal["quota", "allocation"] | None = None,
        system_pool: bool | None = None,
        subnet: str | None = None,
        endpoint: str | None = None,
        certificate_authority: str | None = None,
        token: str | None = None,
    ) -> str:
        """Change a cluster, or add one that is like `demo` unless told otherwise. Returns its id.

        `current_version` is the patch of a `version` that names none. A `state` such as `Upgrading` blocks its pools.
        `etags` makes pools show their `eTag`. `network` sets their default `maxPods`.
        `auto_provisioning` only changes the cluster's record: no node comes.
        `shortage` is how a full quota shows: as a refusal, or as a failed operation.
        `system_pool=False` takes the pool `system` away, and `subnet` puts the first pool in a subnet.
        `endpoint`, `certificate_authority` (base64) and `token` go into its kubeconfig.
        """
        place = {"name": name, "resource_group": resource_group, "subscription": subscription, "location": location}
        status = {"version": version, "current_version": current_version, "state": state, "stopped": stopped}
        pools = {"etags": etags, "shortage": shortage, "system_pool": system_pool, "subnet": subnet}
        access = {"endpoint": endpoint, "certificate_authority": certificate_authority, "token": token}
        features = {"entra": entra, "private": private, "auto_provisioning": auto_provisioning, "network": network}
        return str(self._call("put_cluster", **place, **status, **pools, **access, **features))

    def delete_cluster(self, cluster: str = CLUSTER_ID) -> None:
        """Remove a cluster and its pools at once."""
        self._call("delete_cluster", id=cluster)

    def put_pool(self, name: str, properties: Mapping[str, Any], cluster: str = CLUSTER_ID) -> str:
        """Add a ready pool, with the API's checks and defaults. Returns its id."""
        return str(self._call("put_pool", cluster=cluster, name=name, properties=properties))

    def put_recorded_pool(self, record: Mapping[str, Any], cluster: str = CLUSTER_ID) -> str:
        """Add a pool with exactly the `name` and `properties` of a record. Returns its id."""
        pool = {"name": record["name"], "properties": record["properties"]}
        return str(self._call("put_recorded_pool", cluster=cluster, **pool))

    def auto_upgrade(self, group_id: str) -> None:
        """Roll a pool to its cluster's version and the newest image, at once."""
        self._call("auto_upgrade", id=group_id)

    def reconcile(self, group_id: str) -> None:
        """Act as a bare `az aks nodepool update`: a pool that is `Failed` or `Canceled` reaches its goal, at once."""
        self._call("reconcile", id=group_id)

    def publish_image(self) -> None:
        """Make every pool's node image an old one."""
        self._call("publish_image")

    def put_credentials(
        self,
        client_id: str = CLIENT_ID,
        *,
        tenant: str | None = None,
        secret: str | None = None,
        federated_token: str | None = None,
        expired: bool | None = None,
        token_seconds: int | None = None,
        denied: Sequence[str] | None = None,
    ) -> None:
        """Change an application, or add one that is like the seeded one unless told otherwise.

        `expired` also refuses the tokens that it has. `denied` names the calls that get 403, as the log names them.
        """
        proof = {"tenant": tenant, "secret": secret, "federated_token": federated_token}
        rights = {"expired": expired, "token_seconds": token_seconds, "denied": denied}
        self._call("put_credentials", client_id=client_id, **proof, **rights)

    def issue_token(self, resource: str = RESOURCE_MANAGER, client_id: str = CLIENT_ID) -> str:
        """An access token, as `az` would have one."""
        return str(self._call("issue_token", client_id=client_id, resource=resource))

    def set_page_size(self, items: int) -> None:
        """Cap the pages of every list."""
        self._call("set_page_size", items=items)

    def enforce_rate_limits(self) -> None:
        """Throttle from now on as AKS documents it, beginning with full buckets."""
        self._call("enforce_rate_limits")

    def supersede_operations(self, every: int = 1) -> None:
        """Put `NotLatestOperation` beside the good status of every so many operations: 3 at first, and 0 for none."""
        self._call("supersede_operations", every=every)
