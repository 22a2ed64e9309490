"""Google's Python auth library gets its tokens from the sandbox."""

import httplib2
import pytest
from google.auth import identity_pool, jwt
from google.auth.compute_engine import _metadata
from google.auth.exceptions import GoogleAuthError
from google.oauth2 import credentials, service_account
from google_auth_httplib2 import Request

from support import sandbox_gke as seeded
from vendors.gke_client import Client, refusal

SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


@pytest.fixture
def transport(sandbox):
    """Sends only to the sandbox, whatever URL the library falls back on."""
    send = Request(httplib2.Http(proxy_info=None))

    def request(url, *arguments, **options):
        if not url.startswith(f"{sandbox.url}/"):
            raise GoogleAuthError(f"{url} is not the sandbox")
        return send(url, *arguments, **options)

    return request


def principal(sandbox, token):
    """Whom a token stands for, once GKE has taken it."""
    gke = Client(sandbox, token=token)
    assert gke.clusters.get(name=gke.cluster).execute()["name"] == seeded.CLUSTER
    return sandbox.gke.principal(token)


def refreshed(account, transport):
    account.refresh(transport)
    return account.token


def test_a_service_account_trades_a_signed_jwt(sandbox, transport):
    key = sandbox.gke.service_account_key()
    account = service_account.Credentials.from_service_account_info(key, scopes=SCOPES)
    stranger = service_account.Credentials.from_service_account_info(key | {"client_email": "a@b"}, scopes=SCOPES)

    assert principal(sandbox, refreshed(account, transport)) == seeded.SERVICE_ACCOUNT
    with pytest.raises(GoogleAuthError, match="invalid_grant"):
        stranger.refresh(transport)


def test_a_self_signed_jwt_is_a_token_unless_its_signature_is_wrong(sandbox, transport):
    key, claims = sandbox.gke.service_account_key(), {"scope": SCOPES[0]}
    account = jwt.Credentials.from_service_account_info(key, audience=None, additional_claims=claims)
    token = refreshed(account, transport).decode()

    assert principal(sandbox, token) == seeded.SERVICE_ACCOUNT
    assert refusal(principal, sandbox, token.rpartition(".")[0] + ".AAAA")["code"] == 401


def test_a_user_trades_a_refresh_token(sandbox, transport):
    def user(**changes):
        fields = sandbox.gke.authorized_user() | changes
        del fields["type"]
        return credentials.Credentials(None, **fields)

    assert principal(sandbox, refreshed(user(), transport)) == "user@example.com"
    with pytest.raises(GoogleAuthError, match="expired or revoked"):
        user(refresh_token="revoked").refresh(transport)


def test_federation_exchanges_an_oidc_token(sandbox, transport, tmp_path):
    token_file = tmp_path / "token"
    token_file.write_text(seeded.SUBJECT_TOKEN)
    account = identity_pool.Credentials.from_info(sandbox.gke.external_account(str(token_file)), scopes=SCOPES)

    assert principal(sandbox, refreshed(account, transport)) == "principal://iam.googleapis.com/ci"
    token_file.write_text("another")
    with pytest.raises(GoogleAuthError, match="invalid_grant"):
        account.refresh(transport)


def test_impersonation_needs_a_valid_token(sandbox):
    """The auth library impersonates only at Google's own hosts, so this goes through the API's client."""

    def impersonate(token):
        iam = Client(sandbox, token=token).service("iamcredentials", "v1")
        name, body = f"projects/-/serviceAccounts/{seeded.SERVICE_ACCOUNT}", {"scope": SCOPES, "lifetime": "600s"}
        return iam.projects().serviceAccounts().generateAccessToken(name=name, body=body).execute()["accessToken"]

    assert principal(sandbox, impersonate(seeded.ACCESS_TOKEN)) == seeded.SERVICE_ACCOUNT
    assert refusal(impersonate, "ya29.unknown")["status"] == "UNAUTHENTICATED"


def test_the_metadata_server_issues_tokens_of_the_set_lifetime(sandbox, transport):
    def fetch():
        root = f"{sandbox.url}/computeMetadata/v1/"
        return _metadata.get(transport, "instance/service-accounts/default/token", root=root)

    assert principal(sandbox, fetch()["access_token"]).endswith("-compute@developer.gserviceaccount.com")
    sandbox.gke.set_token_lifetime(0)
    assert refusal(principal, sandbox, fetch()["access_token"])["status"] == "UNAUTHENTICATED"


def test_a_token_can_be_kept_from_a_project(sandbox):
    sandbox.gke.put_token("ya29.narrow", projects=["other"])

    assert refusal(principal, sandbox, "ya29.narrow")["status"] == "PERMISSION_DENIED"
