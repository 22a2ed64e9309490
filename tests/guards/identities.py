"""The ways to give the provider credentials, each with made-up ones that a test can look for."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import pytest

from support import paths
from support import sandbox_aks as azure
from support import sandbox_eks as aws
from support import sandbox_gke as google
from support.az import install_az, printing
from support.clouds import CLOUDS
from support.sandbox import Sandbox

ROLE = f"arn:aws:iam::{aws.ACCOUNT}:role/deployer"


@dataclass(frozen=True)
class Identity:
    """`canaries` are the texts that must show nowhere. A variable that is empty counts as unset."""

    canaries: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def found_in(self, text: str) -> list[str]:
        """The lines that hold a canary, as it is or as a form spells it."""
        spellings = [spelling for canary in self.canaries for spelling in (canary, quote_plus(canary))]
        return [line for line in text.splitlines() if any(spelling in line for spelling in spellings)]


Way = Callable[[Sandbox, str, Path], Identity]
"""Takes the sandbox, the URL at which the provider reaches it, and a folder for files."""


def aws_variables(sandbox: Sandbox, url: str, home: Path) -> Identity:
    key, secret, token = canaries = ["ASIACANARY0000000001", "canary/secret+1", "canary/session+1=="]
    sandbox.eks.put_credentials(key, secret, session_token=token)
    return Identity(canaries, {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": token})


def aws_settings(sandbox: Sandbox, url: str, home: Path) -> Identity:
    key, secret, token = canaries = ["ASIACANARY0000000002", "canary/secret+2", "canary/session+2=="]
    sandbox.eks.put_credentials(key, secret, session_token=token)
    return Identity(canaries, settings={"aws": {"accessKey": key, "secretKey": secret, "token": token}})


def aws_role(sandbox: Sandbox, url: str, home: Path) -> Identity:
    source = aws_variables(sandbox, url, home)
    return Identity(source.canaries, source.variables, {"aws": {"assumeRole": {"roleArn": ROLE}}})


def aws_web_identity(sandbox: Sandbox, url: str, home: Path) -> Identity:
    (home / "oidc").write_text("canary/web+identity")
    variables = {"AWS_WEB_IDENTITY_TOKEN_FILE": str(home / "oidc"), "AWS_ROLE_ARN": ROLE}
    return Identity(["canary/web+identity"], variables | {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""})


def google_variable(sandbox: Sandbox, url: str, home: Path) -> Identity:
    sandbox.gke.put_token("ya29.canary-1")
    return Identity(["ya29.canary-1"], {"GOOGLE_OAUTH_ACCESS_TOKEN": "ya29.canary-1"})


def google_setting(sandbox: Sandbox, url: str, home: Path) -> Identity:
    sandbox.gke.put_token("ya29.canary-2")
    return Identity(["ya29.canary-2"], settings={"google": {"accessToken": "ya29.canary-2"}})


def _google_file(sandbox: Sandbox, url: str, content: dict[str, Any]) -> dict[str, str]:
    return {"GOOGLE_OAUTH_ACCESS_TOKEN": "", "GOOGLE_CREDENTIALS": json.dumps(content).replace(sandbox.url, url)}


def google_login(sandbox: Sandbox, url: str, home: Path) -> Identity:
    variables = _google_file(sandbox, url, sandbox.gke.authorized_user())
    return Identity([google.REFRESH_TOKEN, google.CLIENT_SECRET], variables)


def google_federation(sandbox: Sandbox, url: str, home: Path) -> Identity:
    (home / "oidc").write_text(google.SUBJECT_TOKEN)
    file = sandbox.gke.external_account(str(home / "oidc"), impersonate=google.SERVICE_ACCOUNT)
    return Identity([google.SUBJECT_TOKEN], _google_file(sandbox, url, file))


def azure_login(sandbox: Sandbox, url: str, home: Path) -> Identity:
    """The one way in which the token that Resource Manager gets is known beforehand."""
    token = sandbox.aks.issue_token()
    folders = [install_az(home, printing(token)), *map(str, paths.SEARCH_PATH), os.defpath]
    return Identity([token], {"ARM_CLIENT_SECRET": "", "PATH": os.pathsep.join(folders)})


def azure_setting(sandbox: Sandbox, url: str, home: Path) -> Identity:
    sandbox.aks.put_credentials(azure.OTHER_CLIENT_ID, secret="canary~secret+1")
    settings = {"clientId": azure.OTHER_CLIENT_ID, "clientSecret": "canary~secret+1"}
    return Identity(["canary~secret+1"], settings={"azure": settings})


def azure_secret(sandbox: Sandbox, url: str, home: Path) -> Identity:
    sandbox.aks.put_credentials(secret="canary~secret+2")
    return Identity(["canary~secret+2"], {"ARM_CLIENT_SECRET": "canary~secret+2"})


def azure_workload_identity(sandbox: Sandbox, url: str, home: Path) -> Identity:
    (home / "oidc").write_text(azure.FEDERATED_TOKEN)
    variables = {"ARM_CLIENT_SECRET": "", "AZURE_FEDERATED_TOKEN_FILE": str(home / "oidc")}
    return Identity([azure.FEDERATED_TOKEN], variables)


def azure_github(sandbox: Sandbox, url: str, home: Path) -> Identity:
    job = {"ARM_OIDC_REQUEST_URL": f"{url}/github/token", "ARM_OIDC_REQUEST_TOKEN": azure.GITHUB_REQUEST_TOKEN}
    return Identity([azure.GITHUB_REQUEST_TOKEN], job | {"ARM_CLIENT_SECRET": "", "ARM_USE_OIDC": "true"})


def azure_managed_identity(sandbox: Sandbox, url: str, home: Path) -> Identity:
    service = {"IDENTITY_ENDPOINT": f"{url}/msi/token", "IDENTITY_HEADER": azure.IDENTITY_HEADER}
    return Identity([azure.IDENTITY_HEADER], service | {"ARM_CLIENT_SECRET": "", "ARM_USE_MSI": "true"})


def scaleway_variable(sandbox: Sandbox, url: str, home: Path) -> Identity:
    key = "ca9a4100-0000-4000-8000-000000000001"
    sandbox.scaleway.put_credentials(key)
    return Identity([key], {"SCW_SECRET_KEY": key})


def scaleway_setting(sandbox: Sandbox, url: str, home: Path) -> Identity:
    key = "ca9a4100-0000-4000-8000-000000000002"
    sandbox.scaleway.put_credentials(key)
    return Identity([key], settings={"scaleway": {"secretKey": key}})


def duplo_variable(sandbox: Sandbox, url: str, home: Path) -> Identity:
    sandbox.duplo.put_token("canary/token+1")
    return Identity(["canary/token+1"], {"DUPLO_TOKEN": "canary/token+1"})


def duplo_setting(sandbox: Sandbox, url: str, home: Path) -> Identity:
    sandbox.duplo.put_token("canary/token+2")
    return Identity(["canary/token+2"], settings={"duplo": {"token": "canary/token+2"}})


IN_VARIABLES = {
    "eks": aws_variables,
    "gke": google_variable,
    "aks": azure_login,
    "scaleway": scaleway_variable,
    "duplo": duplo_variable,
}
IN_SETTINGS = {
    "eks": aws_settings,
    "gke": google_setting,
    "aks": azure_setting,
    "scaleway": scaleway_setting,
    "duplo": duplo_setting,
}
# Here a vendor's library makes requests of its own.
EXCHANGED = {
    "eks": [aws_role, aws_web_identity],
    "gke": [google_login, google_federation],
    "aks": [azure_secret, azure_workload_identity, azure_github, azure_managed_identity],
}

on_every_transport = pytest.mark.parametrize(
    ("cloud", "way"),
    [
        pytest.param(cloud, way, id=way.__name__)
        for cloud in CLOUDS
        for way in [IN_VARIABLES[cloud.name], *EXCHANGED.get(cloud.name, [])]
    ],
)
