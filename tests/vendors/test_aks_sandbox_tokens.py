"""Microsoft's azure-identity signs in at the sandbox, and its client fetches the kubeconfigs."""

import pytest
import requests
import yaml
from azure.core.exceptions import ClientAuthenticationError
from azure.identity import ClientAssertionCredential, ClientSecretCredential, ManagedIdentityCredential

from support import sandbox_aks as seeded
from vendors.aks_client import PLACE, Client, entra_options, refusal

SCOPE = f"{seeded.RESOURCE_MANAGER}/.default"


def cluster_name(sandbox, credential):
    return Client(sandbox, credential).clusters.get(*PLACE).name


def with_assertion(sandbox, assertion):
    return ClientAssertionCredential(seeded.TENANT, seeded.CLIENT_ID, lambda: assertion, **entra_options(sandbox))


def github_token(sandbox, **query):
    headers = {"Authorization": f"Bearer {seeded.GITHUB_REQUEST_TOKEN}"}
    return requests.get(f"{sandbox.url}/github/token", query, headers=headers, timeout=30).json()["value"]


def test_a_wrong_or_expired_secret_is_refused(sandbox):
    aks = Client(sandbox)
    aks.clusters.get(*PLACE)
    sandbox.aks.put_credentials(expired=True)

    assert refusal(aks.get)["error"]["code"] == "ExpiredAuthenticationToken"
    for secret, number in {seeded.CLIENT_SECRET: 7000222, "wrong": 7000215}.items():
        with pytest.raises(ClientAuthenticationError, match=f"AADSTS{number}"):
            ClientSecretCredential(seeded.TENANT, seeded.CLIENT_ID, secret, **entra_options(sandbox)).get_token(SCOPE)


def test_a_federated_token_signs_in(sandbox):
    assert cluster_name(sandbox, with_assertion(sandbox, seeded.FEDERATED_TOKEN)) == seeded.CLUSTER


def test_githubs_token_needs_azures_audience_and_is_good_once(sandbox):
    token = github_token(sandbox, audience="api://AzureADTokenExchange")
    assert cluster_name(sandbox, with_assertion(sandbox, token)) == seeded.CLUSTER

    for refused in (token, github_token(sandbox)):
        with pytest.raises(ClientAuthenticationError, match="AADSTS70021"):
            with_assertion(sandbox, refused).get_token(SCOPE)


def test_a_managed_identity_signs_in(sandbox, monkeypatch):
    monkeypatch.setenv("IDENTITY_ENDPOINT", f"{sandbox.url}/msi/token")
    monkeypatch.setenv("IDENTITY_HEADER", seeded.IDENTITY_HEADER)

    assert cluster_name(sandbox, ManagedIdentityCredential()) == seeded.CLUSTER
    assert len(sandbox.requests("ManagedIdentityToken")) == 1


def test_a_token_is_good_only_for_its_audience_and_tenant(sandbox):
    def code(token):
        url = f"{sandbox.url}{seeded.CLUSTER_ID}?api-version=2026-09-01"
        return requests.get(url, headers={"Authorization": f"Bearer {token}"}, timeout=30).json()["error"]["code"]

    sandbox.aks.put_credentials(seeded.OTHER_CLIENT_ID, tenant="another")

    assert code(sandbox.aks.issue_token(seeded.KUBERNETES_AUDIENCE)) == "InvalidAuthenticationTokenAudience"
    assert code(sandbox.aks.issue_token(client_id=seeded.OTHER_CLIENT_ID)) == "InvalidAuthenticationTokenTenant"


@pytest.mark.parametrize(
    ("entra", "keys"), [(False, {"client-certificate-data", "client-key-data", "token"}), (True, {"exec"})]
)
def test_the_kubeconfig_has_credentials_only_without_entra_id(sandbox, entra, keys):
    sandbox.aks.put_cluster(entra=entra, endpoint="https://127.0.0.1:6443")

    (found,) = Client(sandbox).clusters.list_cluster_user_credentials(*PLACE, format="exec").kubeconfigs

    kubeconfig = yaml.safe_load(found.value)
    assert kubeconfig["clusters"][0]["cluster"]["server"] == "https://127.0.0.1:6443"
    assert kubeconfig["users"][0]["user"].keys() == keys
