"""The environment of every process that a test or the demo starts.

It is built from nothing, so the user's credentials, clouds and ~/.pulumi are out of reach.
"""

import functools
import os
import socket
from pathlib import Path

from support import paths
from support.certificates import trusted_file
from support.clouds import CLOUDS


@functools.cache
def _refusing_socket() -> socket.socket:
    bound_but_not_listening = socket.socket()
    bound_but_not_listening.bind(("127.0.0.1", 0))
    return bound_but_not_listening


def refusing_address() -> str:
    """A loopback `host:port` that this process holds, and that refuses every connection."""
    return f"127.0.0.1:{_refusing_socket().getsockname()[1]}"


def cleared_environment(home: Path, sandbox_url: str | None = None) -> dict[str, str]:
    """Dummy credentials for every cloud, whose endpoints are the sandbox or, without one, refuse to connect."""
    nowhere = f"http://{refusing_address()}"
    environment = {
        "PATH": os.pathsep.join([*map(str, paths.SEARCH_PATH), os.defpath]),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        # A request that misses its endpoint override fails here instead of leaving the machine.
        "HTTP_PROXY": nowhere,
        "HTTPS_PROXY": nowhere,
        "NO_PROXY": "127.0.0.1,localhost",
        # It also stands in for the system's authorities, whose parsing would be most of a debug plugin's work.
        "SSL_CERT_FILE": str(trusted_file()),
        "AWS_EC2_METADATA_DISABLED": "true",
        "GCE_METADATA_HOST": refusing_address(),
        # Only the drain tests have a Kubernetes API, and they take this out.
        "NODEGROUP_DRAIN_MODE": "CLOUD",
        # The CLI looks for ~/.pulumi by the account, whatever HOME says.
        "PULUMI_HOME": str(home / ".pulumi"),
        "PULUMI_BACKEND_URL": home.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": "sandbox",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
    }
    for cloud in CLOUDS:
        environment |= cloud.environment(sandbox_url or nowhere)
    return environment


def clear_own_environment(home: Path) -> None:
    """Give this process the cleared environment, keeping what pytest's workers need to find the same programs."""
    kept = {name: value for name, value in os.environ.items() if name.startswith("PYTEST_") or name in ("CI", "TERM")}
    os.environ.clear()
    os.environ.update(cleared_environment(home), CARGO_TARGET_DIR=str(paths.TARGET), PULUMI=str(paths.PULUMI), **kept)
