"""Every way of telling the provider who it is and where to go.

`IDENTITY_ENDPOINT` always stays set, so that nothing here can reach a virtual machine's metadata service.
"""

import base64
import json
import time
from urllib.parse import parse_qsl

import pytest

from guards.servers import Answer, Server
from support import sandbox_aks as seeded
from support.az import install_az, printing
from support.checks import assert_mentions
from support.resource import Resource
from support.sandbox import with_tls

OTHER, OTHER_SECRET = seeded.OTHER_CLIENT_ID, seeded.OTHER_CLIENT_SECRET
SCOPE = f"{seeded.RESOURCE_MANAGER}/.default"
RENEWAL_PAUSE = 10
OIDC = {"ARM_USE_OIDC": "true"}
AS_OTHER = {"AZURE_CLIENT_ID": OTHER, "AZURE_TENANT_ID": seeded.TENANT}


@pytest.fixture(autouse=True)
def second_application(sandbox):
    sandbox.set_durations(create=0, update=0, delete=0)
    sandbox.aks.put_credentials(OTHER, secret=OTHER_SECRET)


@pytest.fixture
def anonymous(environment, home):
    """The environment without its secret, and with no `az` but one that the test installs."""
    del environment["ARM_CLIENT_SECRET"]
    environment["PATH"] = str(home / "bin")
    return environment


@pytest.fixture
def caller(resource, sandbox, cloud):
    """Runs a preview, and gives the application that Resource Manager saw."""

    def caller():
        resource.preview(cloud.inputs())
        claims = sandbox.requests("GetManagedCluster")[-1].headers["authorization"].split(".")[1]
        return json.loads(base64.urlsafe_b64decode(claims + "=="))["appid"]

    return caller


@pytest.fixture
def refusal(resource, cloud):
    return lambda: resource.preview(cloud.inputs(), fails=True).problems


def saved(path, text):
    path.write_text(text)
    return str(path)


def exchanges(sandbox):
    return [dict(parse_qsl(request.body)) for request in sandbox.requests("AzureToken")]


def github(sandbox):
    url = f"{sandbox.url}/github/token?api-version=2.0"
    return OIDC | {"ACTIONS_ID_TOKEN_REQUEST_URL": url, "ACTIONS_ID_TOKEN_REQUEST_TOKEN": seeded.GITHUB_REQUEST_TOKEN}


def test_a_secret_and_an_id_are_read_from_files_as_editors_save_them(caller, anonymous, home):
    del anonymous["ARM_CLIENT_ID"]
    saved(home / "id", f"{OTHER}\n")
    anonymous["ARM_CLIENT_ID_FILE_PATH"] = "~/id"
    anonymous["ARM_CLIENT_SECRET_FILE_PATH"] = saved(home / "secret", f"\ufeff{OTHER_SECRET}\r\n")

    assert caller() == OTHER


def test_the_sdks_secret_goes_with_its_own_id_and_after_terraforms(caller, anonymous):
    anonymous |= AS_OTHER | {"AZURE_CLIENT_SECRET": OTHER_SECRET}
    assert caller() == OTHER

    anonymous["ARM_CLIENT_SECRET"] = seeded.CLIENT_SECRET
    assert caller() == seeded.CLIENT_ID


@pytest.mark.parametrize(
    "way", ["clientSecret", "oidcToken", "oidcTokenFilePath", "oidcRequestUrl", "useMsi", "useCli"]
)
def test_a_setting_beats_the_environments_secret(caller, engine, environment, sandbox, home, way):
    environment["PATH"] = install_az(home, printing(sandbox.aks.issue_token(client_id=OTHER)))
    value = {
        "clientSecret": f" {OTHER_SECRET}\n",
        "oidcToken": seeded.FEDERATED_TOKEN,
        "oidcTokenFilePath": saved(home / "oidc", seeded.FEDERATED_TOKEN),
        "oidcRequestUrl": f"{sandbox.url}/github/token",
    }.get(way, True)
    engine.config = {"azure": {way: value, "clientId": OTHER, "oidcRequestToken": seeded.GITHUB_REQUEST_TOKEN}}

    assert caller() == OTHER
    assert seeded.CLIENT_SECRET not in str(exchanges(sandbox))


@pytest.mark.parametrize("variable", ["ARM_OIDC_TOKEN", "ARM_OIDC_TOKEN_FILE_PATH"])
def test_an_oidc_token_counts_once_it_is_switched_on(caller, refusal, anonymous, sandbox, home, variable):
    token = f"{seeded.FEDERATED_TOKEN}\n"
    anonymous[variable] = saved(home / "oidc", token) if variable.endswith("PATH") else token
    assert_mentions(refusal(), "ARM_USE_OIDC=true")

    anonymous["ARM_USE_OIDC"] = "True"
    assert caller() == seeded.CLIENT_ID
    assert [form["client_assertion"] for form in exchanges(sandbox)] == [seeded.FEDERATED_TOKEN]


def test_workload_identity_reads_its_file_again_for_each_token(resource, engine, anonymous, sandbox, cloud, home):
    anonymous |= AS_OTHER | {"AZURE_FEDERATED_TOKEN_FILE": saved(home / "token", seeded.FEDERATED_TOKEN)}

    with engine.command(runs_program=True):
        resource.up(cloud.inputs())
        sandbox.aks.put_credentials(OTHER, federated_token="the-kubelets-next")
        saved(home / "token", "the-kubelets-next")
        sandbox.fault("expired_token", "GetManagedCluster")
        resource.up(cloud.inputs(labels={"a": "b"}))

    sent = [(form["client_id"], form["client_assertion"]) for form in exchanges(sandbox)]
    assert sent == [(OTHER, seeded.FEDERATED_TOKEN), (OTHER, "the-kubelets-next")]


def test_github_is_asked_anew_for_each_exchange_and_again_after_a_failure(caller, anonymous, sandbox):
    anonymous |= github(sandbox)
    sandbox.fault("unavailable", "GitHubToken")
    sandbox.fault("expired_token", "GetManagedCluster")

    assert caller() == seeded.CLIENT_ID
    assert [request.status for request in sandbox.requests("GitHubToken")] == [503, 200, 200]
    assert len({form["client_assertion"] for form in exchanges(sandbox)}) == 2


def test_azure_pipelines_is_asked_for_the_service_connection(caller, anonymous):
    with Server(lambda asked: Answer.of_json(200, {"oidcToken": seeded.FEDERATED_TOKEN})) as pipelines:
        anonymous |= OIDC | {"SYSTEM_OIDCREQUESTURI": f"{pipelines.url}/oidctoken", "SYSTEM_ACCESSTOKEN": "of-the-job"}
        anonymous["ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID"] = "a&b"

        assert caller() == seeded.CLIENT_ID

    (asked,) = pipelines.asked
    assert (asked.method, asked.path) == ("POST", "/oidctoken?api-version=7.1&serviceConnectionId=a%26b")
    assert asked.headers["authorization"] == "Bearer of-the-job"


@pytest.mark.parametrize("client_id", ["", OTHER], ids=["system-assigned", "user-assigned"])
def test_a_managed_identity(caller, anonymous, sandbox, client_id):
    anonymous |= {"ARM_USE_MSI": "1", "ARM_CLIENT_ID": client_id}

    assert caller() == (client_id or seeded.CLIENT_ID)
    (request,) = sandbox.requests("ManagedIdentityToken")
    assert dict(parse_qsl(request.query)).get("client_id", "") == client_id


def test_without_credentials_nobody_is_asked_and_the_ways_in_are_named(refusal, anonymous, sandbox):
    assert_mentions(refusal(), "not on the PATH", "az login", "ARM_CLIENT_SECRET", "ARM_USE_OIDC", "ARM_USE_MSI")
    assert sandbox.requests() == []


def test_az_runs_once_for_all_groups_and_stands_in_for_oidc_on_a_laptop(engine, anonymous, sandbox, cloud, home):
    install_az(home, printing(sandbox.aks.issue_token()))
    engine.config = {"azure": {"useOidc": True}}

    engine.together(*(lambda name=name: Resource(engine, name).up(cloud.inputs()) for name in "abcde"))

    assert len(sandbox.groups()) == 5
    assert (
        home / "az.log"
    ).read_text() == f"account get-access-token -o json --scope {SCOPE} --tenant {seeded.TENANT}\n"


def test_a_subscription_chooses_the_account_of_az(caller, engine, anonymous, sandbox, home):
    install_az(home, printing(sandbox.aks.issue_token(client_id=OTHER)))
    engine.config = {"azure": {"subscriptionId": "theirs"}}

    assert caller() == OTHER
    assert (home / "az.log").read_text().endswith(f"{SCOPE} --subscription theirs\n")


@pytest.mark.parametrize("variable", ["ARM_CLIENT_CERTIFICATE_PATH", "AZURE_CLIENT_CERTIFICATE_PATH"])
def test_a_certificate_is_refused_with_a_way_out_that_works(
    caller, refusal, engine, anonymous, sandbox, home, variable
):
    install_az(home, printing(sandbox.aks.issue_token(client_id=OTHER)))
    anonymous[variable] = "app.pfx"
    assert_mentions(refusal(), variable, "az login --service-principal", "azure.useCli")

    engine.config = {"azure": {"useCli": True}}
    assert caller() == OTHER


MISTAKES = {
    "a wrong secret": ({"ARM_CLIENT_SECRET": "its-id"}, ["client secret", "AADSTS7000215", "not its id"]),
    "a wrong application": ({"ARM_CLIENT_ID": "nobody"}, ["AADSTS700016", "client id"]),
    "a wrong tenant": ({"ARM_TENANT_ID": "nobody.example"}, ["AADSTS90002", "tenant id"]),
    "a path as the tenant": ({"ARM_TENANT_ID": "../common"}, ["ARM_TENANT_ID"]),
    "no tenant": ({"ARM_TENANT_ID": ""}, ["azure.tenantId or ARM_TENANT_ID"]),
    "no application": ({"ARM_CLIENT_ID": " "}, ["azure.clientId or ARM_CLIENT_ID"]),
    "an untrusted token": (OIDC | {"ARM_CLIENT_SECRET": "", "ARM_OIDC_TOKEN": "a"}, ["federated credential"]),
    "a flag that is none": ({"ARM_CLIENT_SECRET": "", "ARM_USE_OIDC": "yes"}, ["ARM_USE_OIDC must be true or false"]),
    "az ruled out": ({"ARM_CLIENT_SECRET": "", "ARM_USE_CLI": "false"}, ["ARM_USE_CLI"]),
    "an unknown cloud": ({"ARM_ENVIRONMENT": "german"}, ["ARM_ENVIRONMENT", "usgovernment"]),
}


@pytest.mark.parametrize(("variables", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_and_not_tried_again(refusal, anonymous, sandbox, variables, words):
    anonymous |= {"ARM_CLIENT_SECRET": seeded.CLIENT_SECRET} | variables

    assert_mentions(refusal(), *words)
    assert [request.operation for request in sandbox.requests()] in ([], ["AzureToken"])


@pytest.mark.parametrize("variable", ["AZURE_AUTHORITY_HOST", "ARM_METADATA_HOSTNAME"])
def test_nobody_signs_in_over_plain_http(refusal, environment, sandbox, variable):
    environment[variable] = sandbox.url

    assert_mentions(refusal(), variable, "https://")
    assert sandbox.requests() == []


def test_a_token_near_its_end_is_renewed_or_else_used_to_its_end(resource, engine, sandbox, cloud):
    sandbox.aks.put_credentials(token_seconds=100)

    with engine.command(runs_program=True):
        resource.up(cloud.inputs())
        sandbox.aks.put_credentials(secret="withdrawn")
        time.sleep(RENEWAL_PAUSE)
        resource.up(cloud.inputs(labels={"a": "b"}))

    assert [request.status for request in sandbox.requests("AzureToken")] == [200, 401]


def test_a_refused_token_that_cannot_be_renewed_tells_why(resource, engine, sandbox, cloud):
    with engine.command(runs_program=True):
        resource.up(cloud.inputs())
        sandbox.aks.put_credentials(expired=True)

        run = resource.up(cloud.inputs(labels={"a": "b"}), fails=True)

    assert_mentions(run.problems, "renewing", "secret has expired")


@pytest.mark.parametrize(
    ("name", "audience"),
    [
        ("usgovernment", "https://management.usgovcloudapi.net"),
        ("AzureChinaCloud", "https://management.chinacloudapi.cn"),
    ],
)
def test_a_sovereign_cloud_has_its_own_audience(caller, environment, sandbox, name, audience):
    environment["ARM_ENVIRONMENT"] = name

    assert caller() == seeded.CLIENT_ID
    assert {form["scope"] for form in exchanges(sandbox)} == {f"{audience}/.default"}


@pytest.mark.parametrize("as_setting", [False, True])
def test_the_metadata_host_tells_the_endpoints_once(caller, engine, environment, sandbox, as_setting):
    host = sandbox.url.removeprefix("http://")
    if as_setting:
        engine.config = {"azure": {"metadataHost": host}}
        environment["AZURE_AUTHORITY_HOST"] = environment["ARM_RESOURCE_MANAGER_ENDPOINT"] = "ftp://127.0.0.1"
    else:
        del environment["AZURE_AUTHORITY_HOST"], environment["ARM_RESOURCE_MANAGER_ENDPOINT"]
        environment["ARM_METADATA_HOSTNAME"] = host

    assert caller() == seeded.CLIENT_ID
    assert len(sandbox.requests("GetEndpoints")) == 1
    assert [form["scope"] for form in exchanges(sandbox)] == [f"{with_tls(sandbox.url)}/.default"]
