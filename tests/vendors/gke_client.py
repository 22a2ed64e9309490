"""Google's Python client, aimed at the sandbox. Every answer that it gets is held against the discovery document."""

import json
from typing import Any
from urllib.parse import urlsplit

import httplib2
import pytest
from google.oauth2.credentials import Credentials
from google_auth_httplib2 import AuthorizedHttp
from googleapiclient.discovery import build_from_document
from googleapiclient.errors import HttpError
from googleapiclient.http import HttpRequest

from support import sandbox_gke as seeded
from support.sandbox import Sandbox
from vendors.gke_discovery import document, find_method, violations


class CheckedRequest(HttpRequest):
    def execute(self, *arguments: Any, **options: Any) -> Any:
        answer = super().execute(*arguments, **options)
        api, method = find_method(self.method, urlsplit(self.uri).path)
        assert list(violations(api, method["response"], answer, request=False)) == []
        return answer


class Client:
    """The pools of one cluster. A call that changes one takes its name, and returns the operation."""

    def __init__(
        self,
        sandbox: Sandbox,
        version: str = "v1beta1",
        cluster: str = seeded.CLUSTER_ID,
        token: str = seeded.ACCESS_TOKEN,
    ) -> None:
        self.sandbox, self.cluster = sandbox, cluster
        self.location = cluster.partition("/clusters/")[0]
        plain = httplib2.Http(proxy_info=None)
        self._http = AuthorizedHttp(Credentials(token), plain, refresh_status_codes=())
        self.locations = self.service("container", version).projects().locations()
        self.clusters, self.operations = self.locations.clusters(), self.locations.operations()
        self.pools = self.clusters.nodePools()

    def service(self, api: str, version: str, path: str = "") -> Any:
        options = {"api_endpoint": f"{self.sandbox.url}/{path}"}
        described = json.dumps(document(api, version))  # the client writes into a document that it is lent
        return build_from_document(described, http=self._http, client_options=options, requestBuilder=CheckedRequest)

    def compute(self, version: str = "v1") -> Any:
        return self.service("compute", version, f"compute/{version}/")

    def id(self, name: str = "web") -> str:
        return f"{self.cluster}/nodePools/{name}"

    def create(self, name: str = "web", **pool: Any) -> dict[str, Any]:
        body = {"nodePool": {"name": name, "initialNodeCount": 2} | pool}
        return self.pools.create(parent=self.cluster, body=body).execute()

    def get(self, name: str = "web") -> dict[str, Any]:
        return self.pools.get(name=self.id(name)).execute()

    def call(self, method: str, name: str = "web", /, **body: Any) -> dict[str, Any]:
        return getattr(self.pools, method)(name=self.id(name), body=body).execute()

    def delete(self, name: str = "web") -> dict[str, Any]:
        return self.pools.delete(name=self.id(name)).execute()

    def poll(self, operation: dict[str, Any]) -> dict[str, Any]:
        return self.operations.get(name=f"{self.location}/operations/{operation['name']}").execute()

    def finish(self, operation: dict[str, Any]) -> dict[str, Any]:
        self.sandbox.wait_until(lambda: self.poll(operation)["status"] == "DONE")
        return self.poll(operation)

    def created(self, name: str = "web", **pool: Any) -> dict[str, Any]:
        self.finish(self.create(name, **pool))
        return self.get(name)

    def updated(self, **body: Any) -> dict[str, Any]:
        self.finish(self.call("update", **body))
        return self.get()


def refusal(call: Any, *arguments: Any, **keywords: Any) -> dict[str, Any]:
    """The `error` with which a call is refused."""
    with pytest.raises(HttpError) as raised:
        call(*arguments, **keywords)
    return json.loads(raised.value.content)["error"]


def metrics(operation: dict[str, Any]) -> dict[str, int]:
    return {metric["name"]: int(metric["intValue"]) for metric in operation.get("progress", {}).get("metrics", [])}
