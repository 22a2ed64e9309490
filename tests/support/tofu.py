"""The real OpenTofu with the AWS, Google and Azure providers, kept offline. tools/peer.mk installs them."""

import json
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from support import paths

PREFIX = paths.TOOLS / "peer"
TOFU = PREFIX / "bin" / "tofu"
PLUGINS = PREFIX / "plugins"
# Only so that a command that hangs fails its test.
COMMAND_DEADLINE_SECONDS = 900
# The cleared environment gives the endpoints, the credentials and the place.
PROVIDER_SETTINGS: dict[str, dict[str, Any]] = {
    "aws": {"skip_metadata_api_check": True},
    "google": {},
    "azurerm": {"features": {}, "resource_provider_registrations": "none", "use_cli": False, "use_msi": False},
}


def requirements(provider: str) -> dict[str, Any]:
    """What every module needs to find the installed provider, in the syntax of a .tf.json file."""
    return {"terraform": {"required_providers": {provider: {"source": f"registry.terraform.io/hashicorp/{provider}"}}}}


@dataclass(frozen=True)
class Tofu:
    """An initialised root module. To start a command in another way, run TOFU in `directory` with `environment`."""

    directory: Path
    environment: dict[str, str]

    def run(self, *arguments: str) -> str:
        """The standard output of a command, which must succeed."""
        done = subprocess.run(
            [TOFU, *arguments],
            cwd=self.directory,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=COMMAND_DEADLINE_SECONDS,
        )
        assert done.returncode == 0, f"tofu {' '.join(arguments)}\n{done.stdout}{done.stderr}"
        return done.stdout

    def plan(self) -> dict[str, list[str]]:
        """The actions that a plan has for each address that it would change."""
        self.run("plan", "-out=plan")
        changes = json.loads(self.run("show", "-json", "plan")).get("resource_changes", [])
        return {
            each["address"]: each["change"]["actions"] for each in changes if each["change"]["actions"] != ["no-op"]
        }


@contextmanager
def offline_tofu(directory: Path, provider: str, environment: Mapping[str, str]) -> Iterator[Tofu]:
    """Add the provider, one of PROVIDER_SETTINGS, to the root module in `directory`. `environment` is a cleared one."""
    settings = requirements(provider) | {"provider": {provider: PROVIDER_SETTINGS[provider]}}
    (directory / "provider.tf.json").write_text(json.dumps(settings))
    with _refusing_proxy() as proxy:
        offline = {"CHECKPOINT_DISABLE": "1", "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}
        unattended = {"TF_IN_AUTOMATION": "1", "TF_INPUT": "0", "PATH": f"{TOFU.parent}:{environment['PATH']}"}
        # The Azure provider takes its endpoints from this host alone, and would list every resource provider there.
        host = environment["AZURE_AUTHORITY_HOST"].removeprefix("https://")
        azure = {"ARM_METADATA_HOSTNAME": host, "ARM_PROVIDER_ENHANCED_VALIDATION": "false"}
        tofu = Tofu(directory, {**environment, **offline, **unattended, **azure})
        tofu.run("init", f"-plugin-dir={PLUGINS}")
        yield tofu


class _Refusal(BaseHTTPRequestHandler):
    def do_CONNECT(self) -> None:
        self.send_error(HTTPStatus.FORBIDDEN)

    def log_message(self, format: str, *args: Any) -> None:
        """Refusals are expected."""


@contextmanager
def _refusing_proxy() -> Iterator[str]:
    """At each start the Google provider asks Google who it is. It retries a refused connection, but not a 403."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Refusal) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
