"""Microsoft's Python client, pointed at the sandbox over TLS."""

from collections.abc import Callable
from typing import Any

import pytest
from azure.core.exceptions import HttpResponseError
from azure.core.rest import HttpRequest
from azure.identity import ClientSecretCredential
from azure.mgmt.containerservice import ContainerServiceClient
from azure.mgmt.containerservice.models import AgentPool

from support import sandbox_aks as seeded
from support.certificates import trusted_file
from support.sandbox import Sandbox

PLACE = (seeded.RESOURCE_GROUP, seeded.CLUSTER)
LEAST = {"mode": "User", "vmSize": "Standard_D2s_v5", "count": 2}


def transport_options() -> dict[str, Any]:
    return {"connection_verify": str(trusted_file()), "retry_total": 0}


def entra_options(sandbox: Sandbox) -> dict[str, Any]:
    return {"authority": sandbox.tls_url, "disable_instance_discovery": True, **transport_options()}


class Client:
    """Its writes return the client's pollers; those in the past tense wait, and return the pool's properties."""

    def __init__(self, sandbox: Sandbox, credential: Any = None, subscription: str = seeded.SUBSCRIPTION) -> None:
        secret = (seeded.TENANT, seeded.CLIENT_ID, seeded.CLIENT_SECRET)
        credential = credential or ClientSecretCredential(*secret, **entra_options(sandbox))
        options = {"base_url": sandbox.tls_url, "polling_interval": 0.02, **transport_options()}
        self.sdk = ContainerServiceClient(credential, subscription, **options)
        self.pools, self.clusters = self.sdk.agent_pools, self.sdk.managed_clusters

    def get(self, name: str = "web") -> dict[str, Any]:
        return self.pools.get(*PLACE, name).as_dict()["properties"]

    def put(self, properties: dict[str, Any], name: str = "web", **options: Any) -> Any:
        return self.pools.begin_create_or_update(*PLACE, name, AgentPool({"properties": properties}), **options)

    def create(self, name: str = "web", **properties: Any) -> Any:
        return self.put(LEAST | properties, name)

    def update(self, name: str = "web", **changes: Any) -> Any:
        """Read, change and write the whole, as az does."""
        return self.put(self.get(name) | {"nodeImageVersion": None} | changes, name)

    def created(self, name: str = "web", **properties: Any) -> dict[str, Any]:
        return self.create(name, **properties).result().as_dict()["properties"]

    def updated(self, name: str = "web", **changes: Any) -> dict[str, Any]:
        return self.update(name, **changes).result().as_dict()["properties"]

    def delete(self, name: str = "web") -> Any:
        return self.pools.begin_delete(*PLACE, name)

    def delete_machines(self, *machines: str, name: str = "web") -> Any:
        return self.pools.begin_delete_machines(*PLACE, name, {"machineNames": list(machines)})

    def send(self, method: str, url: str, body: Any = None) -> Any:
        """One request, with the client's token."""
        return self.sdk.send_request(HttpRequest(method, url, json=body))


def refusal(call: Callable[[], object]) -> dict[str, Any]:
    """The body of the error that a call ends in, with its HTTP `status` unless the body has one."""
    with pytest.raises(HttpResponseError) as raised:
        call()
    return {"status": raised.value.status_code} | raised.value.response.json()
