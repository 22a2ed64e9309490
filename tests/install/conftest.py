import os
from fnmatch import fnmatch

import pytest

# Where cargo, npm and pip find their toolchains, caches and registries.
PACKAGE_MANAGERS = ("HOME", "PATH", "CARGO_*", "RUSTUP_*", "NPM_CONFIG_*", "PIP_*", "SSL_CERT_*", "*_PROXY")
TRUST = ("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")

# pytest loads this file before the environment is cleared, when it is given a path in this folder.
_AT_START = dict(os.environ)


@pytest.fixture
def registry_environment() -> dict[str, str]:
    """The part of the user's own environment that the package managers need."""
    patterns = PACKAGE_MANAGERS + TRUST
    return {name: value for name, value in _AT_START.items() if any(fnmatch(name.upper(), each) for each in patterns)}


@pytest.fixture
def cargo_flags() -> list[str]:
    """What `make test-install` adds to `cargo install`. The target folder only saves compiling the dependencies."""
    debug = ["--debug"] if _AT_START["INSTALL_PROFILE"] == "debug" else []
    return ["--target-dir", _AT_START["INSTALL_TARGET"], *debug]
