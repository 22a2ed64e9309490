"""The servers of this folder's tests, and the provider's way to them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pytest

from guards.identities import Identity, Way
from guards.servers import Answer, Server, forward
from support.clouds.cloud import Cloud
from support.engine import Engine
from support.sandbox import Sandbox


@pytest.fixture
def sandbox(sandbox: Sandbox) -> Sandbox:
    """Nothing here depends on how long an operation takes."""
    sandbox.set_durations(create=0, update=0, roll=0, delete=0)
    return sandbox


@pytest.fixture
def front(sandbox: Sandbox) -> Iterator[Server]:
    """Passes requests on to the sandbox, until a test gives it another `answer`."""
    with Server(partial(forward, sandbox.url)) as server:
        yield server


@pytest.fixture
def bystander() -> Iterator[Server]:
    """A server that the provider is never configured to call."""
    with Server(lambda asked: Answer(404)) as server:
        yield server


@pytest.fixture
def sign_in(engine: Engine, sandbox: Sandbox, cloud: Cloud, home: Path) -> Callable[[Way, Server], Identity]:
    """Points the provider at a server, with canary credentials and its most verbose log."""

    def sign_in(way: Way, server: Server) -> Identity:
        identity = way(sandbox, server.url, home)
        engine.environment |= cloud.environment(server.url) | identity.variables | {"NODEGROUP_DEBUG": "1"}
        for name in [name for name, value in identity.variables.items() if not value]:
            del engine.environment[name]
        engine.config = identity.settings
        return identity

    return sign_in
