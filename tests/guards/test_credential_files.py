"""A proxy or a credential file that cannot be used is named, and what it holds is not shown."""

import hashlib
import json
from functools import partial

import pytest

from guards.identities import ROLE, Identity, aws_role, google_login, on_every_transport
from guards.servers import Answer, Server, forward, issue_certificate
from support.az import install_az
from support.checks import assert_mentions
from support.environment import refusing_address

CANARY = "canary0secret"
KEY_ON_ONE_LINE = f"-----BEGIN PRIVATE KEY-----{CANARY}\n{CANARY}"
SSO_PROFILE = (
    "[default]\nsso_start_url = https://127.0.0.1/start\nsso_region = us-east-1\nsso_account_id = 1\nsso_role_name = r"
)
# The cache's name is the SHA-1 of the start URL.
SSO_CACHE = f".aws/sso/cache/{hashlib.sha1(b'https://127.0.0.1/start').hexdigest()}.json"


@pytest.fixture
def refusal(resource, environment, cloud, capsys):
    """Runs a preview that fails, checks that the canary shows nowhere, and gives its error."""

    def refusal(inputs=None):
        environment["NODEGROUP_DEBUG"] = "1"
        run = resource.preview(inputs or cloud.inputs(), fails=True)
        assert Identity([CANARY]).found_in(f"{run}\n{capsys.readouterr().out}") == []
        return run.problems

    return refusal


@on_every_transport
@pytest.mark.parametrize("scheme", ["", "socks5://"])
def test_a_proxy_that_is_down_keeps_its_password(refusal, environment, sandbox, way, sign_in, scheme, tmp_path):
    with Server(partial(forward, sandbox.url), issue_certificate(tmp_path / "tls")[1]) as tls_front:
        sign_in(way, tls_front)
        environment["HTTPS_PROXY"] = f"{scheme}user:{CANARY}@{refusing_address()}"
        del environment["NO_PROXY"]

        assert_mentions(refusal(), "no answer")

    assert tls_front.asked == []


AWS_FILES = {
    "a command that fails": (
        {".aws/config": f"[default]\ncredential_process = echo {CANARY} >&2 && false"},
        "credential_process",
    ),
    "a command that prints no JSON": (
        {".aws/config": f"[default]\ncredential_process = echo {CANARY}"},
        "credential_process",
    ),
    "a line without a name": ({".aws/credentials": f"[default]\n{CANARY}"}, "credentials file is not valid"),
    "a key indented under source_profile": (
        {".aws/config": f"[default]\nrole_arn = {ROLE}\nsource_profile = base\n  aws_secret_access_key = {CANARY}"},
        "AWS_PROFILE",
    ),
    "a key as credential_source": (
        {".aws/config": f"[default]\nrole_arn = {ROLE}\ncredential_source = {CANARY}"},
        "credential_source",
    ),
    "a broken SSO cache": (
        {".aws/config": SSO_PROFILE, SSO_CACHE: json.dumps({"accessToken": CANARY, "expiresAt": CANARY})},
        "aws sso login",
    ),
}


@pytest.fixture
def without_aws_keys(environment):
    del environment["AWS_ACCESS_KEY_ID"], environment["AWS_SECRET_ACCESS_KEY"]


def write(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(f"{text}\n")


@pytest.mark.clouds("eks")
@pytest.mark.parametrize(("files", "source"), AWS_FILES.values(), ids=AWS_FILES)
def test_a_broken_aws_profile(refusal, cloud, without_aws_keys, home, files, source):
    write(home, files)

    assert_mentions(refusal(), source)


@pytest.mark.clouds("eks")
def test_a_key_indented_under_an_aws_region(refusal, environment, cloud, home):
    del environment["AWS_REGION"], environment["AWS_DEFAULT_REGION"]
    write(home, {".aws/config": f"[default]\nregion = us-east-1\n  aws_secret_access_key = {CANARY}"})

    assert_mentions(refusal(cloud.inputs({"cluster": "by-name"})), "region")


@pytest.mark.clouds("eks")
def test_a_web_identity_in_place_of_its_path(refusal, environment, cloud, without_aws_keys):
    environment |= {"AWS_WEB_IDENTITY_TOKEN_FILE": CANARY, "AWS_ROLE_ARN": ROLE}

    assert_mentions(refusal(), "AWS_WEB_IDENTITY_TOKEN_FILE")


@pytest.mark.clouds("eks")
@pytest.mark.parametrize("in_file", [True, False], ids=["in the file", "in place of its path"])
def test_a_key_as_the_ca_bundle(refusal, environment, cloud, home, in_file):
    write(home, {"bundle.pem": KEY_ON_ONE_LINE})
    environment["AWS_CA_BUNDLE"] = str(home / "bundle.pem") if in_file else KEY_ON_ONE_LINE

    assert_mentions(refusal(), "AWS_CA_BUNDLE")


@pytest.mark.clouds("eks")
def test_a_refusal_by_sts_is_still_quoted(refusal, cloud, front, sign_in):
    sign_in(aws_role, front)
    error = b"<ErrorResponse><Error><Code>AccessDenied</Code><Message>not trusted</Message></Error></ErrorResponse>"
    front.answer = lambda asked: Answer(403, error)

    assert_mentions(refusal(), "AccessDenied", "not trusted")


def with_key(private_key):
    return lambda gke: gke.service_account_key() | {"private_key": private_key}


def with_source(source):
    return lambda gke: gke.external_account("unused") | {"credential_source": source}


GOOGLE_FILES = {
    "literal line ends in the key": (with_key(KEY_ON_ONE_LINE.replace("\n", "\\n")), "private_key"),
    "a key without its end": (with_key(KEY_ON_ONE_LINE), "private_key"),
    "a key as the type": (lambda gke: {"type": CANARY}, "type"),
    "a missing field": (lambda gke: {"type": "authorized_user", "client_secret": CANARY}, "client_id"),
    "a token in place of its path": (with_source({"file": CANARY}), "credential_source"),
    "a token in the source's URL": (with_source({"url": f"http://{refusing_address()}/?token={CANARY}"}), "no answer"),
    "a command that fails": (with_source({"executable": {"command": f"/bin/cat {CANARY}"}}), "command"),
    "a command that prints a bare token": (
        with_source({"executable": {"command": f'/bin/echo "{CANARY}"'}}),
        "credential_source",
    ),
}


@pytest.mark.clouds("gke")
@pytest.mark.parametrize("variable", ["GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"])
@pytest.mark.parametrize(("content", "source"), GOOGLE_FILES.values(), ids=GOOGLE_FILES)
def test_a_broken_google_file(refusal, environment, sandbox, cloud, home, variable, content, source):
    write(home, {"key.json": json.dumps(content(sandbox.gke))})
    del environment["GOOGLE_OAUTH_ACCESS_TOKEN"]
    environment |= {variable: str(home / "key.json"), "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES": "1"}

    assert_mentions(refusal(), source)


@pytest.mark.clouds("gke")
def test_a_google_key_in_place_of_its_path(refusal, environment, cloud):
    del environment["GOOGLE_OAUTH_ACCESS_TOKEN"]
    environment["GOOGLE_APPLICATION_CREDENTIALS"] = CANARY

    assert_mentions(refusal(), "GOOGLE_APPLICATION_CREDENTIALS")


@pytest.mark.clouds("gke")
def test_the_code_of_a_refusal_by_google_is_still_quoted(refusal, cloud, front, sign_in):
    sign_in(google_login, front)
    front.answer = lambda asked: Answer.of_json(400, {"error": "invalid_grant", "error_description": CANARY})

    assert_mentions(refusal(), "invalid_grant")


AZ_SCRIPTS = {
    "it fails": (f"echo {CANARY} >&2; exit 1", "az account get-access-token"),
    "it is logged out": (f"echo {CANARY}: Please run az login >&2; exit 1", "not logged in"),
    "it prints no JSON": (f"echo {CANARY}", "az account get-access-token"),
    "it prints a text for the expiry": (f"""echo '{{"expires_on": "{CANARY}"}}'""", "az account get-access-token"),
    "it is old": (f"""echo '{{"accessToken": "{CANARY}", "tokenType": "Bearer"}}'""", "2.54"),
}


@pytest.mark.clouds("aks")
@pytest.mark.parametrize(("script", "words"), AZ_SCRIPTS.values(), ids=AZ_SCRIPTS)
def test_a_broken_az(refusal, environment, cloud, home, script, words):
    del environment["ARM_CLIENT_SECRET"]
    environment["PATH"] = install_az(home, script)

    assert_mentions(refusal(), words)


@pytest.mark.clouds("aks")
@pytest.mark.parametrize(
    "variable",
    [
        *("ARM_CLIENT_SECRET_FILE_PATH", "ARM_OIDC_TOKEN_FILE_PATH", "AZURE_FEDERATED_TOKEN_FILE"),
        *("ARM_OIDC_REQUEST_URL", "ARM_TENANT_ID", "ARM_ENVIRONMENT"),
    ],
)
def test_an_azure_secret_in_the_wrong_variable(refusal, environment, cloud, home, variable):
    del environment["ARM_CLIENT_SECRET"]
    environment |= {"ARM_USE_OIDC": "true", "ARM_OIDC_REQUEST_TOKEN": CANARY, variable: f"~{CANARY}"}
    environment["PATH"] = install_az(home, "exit 1")

    assert_mentions(refusal(), variable)


@pytest.mark.clouds("scaleway")
def test_a_scaleway_file_in_place_of_its_path(refusal, environment, cloud):
    del environment["SCW_SECRET_KEY"]
    environment["SCW_CONFIG_PATH"] = f"secret_key: {CANARY}\n" * 20

    assert_mentions(refusal(), "SCW_CONFIG_PATH")
