"""The fixtures of every suite. tests/README.md shows how to use them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from support.clouds import CLOUDS
from support.clouds.cloud import Cloud
from support.engine import Engine
from support.environment import clear_own_environment, cleared_environment
from support.plugin import Plugin
from support.resource import Resource
from support.sandbox import Sandbox
from support.sandbox_process import running_sandbox
from support.stack import SDK_LANGUAGES, Stack


def pytest_configure(config: pytest.Config) -> None:
    home = tempfile.TemporaryDirectory(prefix="nodegroup-tests-")
    config.add_cleanup(home.cleanup)
    clear_own_environment(Path(home.name))


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Deselect a test on the clouds that its `clouds` markers rule out: it does not apply there, so it is no skip."""
    config.hook.pytest_deselected(items=[item for item in items if not _applies(item)])
    items[:] = filter(_applies, items)


def _applies(item: pytest.Item) -> bool:
    markers = list(item.iter_markers("clouds"))
    if not markers or "cloud" not in item.fixturenames:
        return True
    cloud = item.callspec.params["cloud"]
    return all(
        (not marker.args or cloud.name in marker.args) and marker.kwargs.get("where", bool)(cloud) for marker in markers
    )


@pytest.fixture(params=CLOUDS, ids=lambda cloud: cloud.name)
def cloud(request: pytest.FixtureRequest) -> Cloud:
    return request.param


@pytest.fixture
def home(tmp_path: Path) -> Path:
    """The HOME of the test's processes."""
    folder = tmp_path / "home"
    folder.mkdir()
    return folder


@pytest.fixture
def sandbox(home: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Sandbox]:
    """A fresh sandbox. Clients in this process find it through the environment."""
    with running_sandbox(home) as sandbox:
        for name, value in cleared_environment(home, sandbox.url).items():
            monkeypatch.setenv(name, value)
        yield sandbox


@pytest.fixture
def environment(home: Path, sandbox: Sandbox) -> dict[str, str]:
    """The variables of the processes that `engine` and `stack` start from now on. A test may change them."""
    return cleared_environment(home, sandbox.url)


@pytest.fixture
def plugin(environment: dict[str, str]) -> Iterator[Plugin]:
    """A plugin process that is configured with no settings."""
    with Plugin(environment) as plugin:
        plugin.configure()
        yield plugin


@pytest.fixture
def engine(environment: dict[str, str]) -> Engine:
    return Engine(environment)


@pytest.fixture
def resource(engine: Engine) -> Resource:
    return Resource(engine)


@pytest.fixture(params=SDK_LANGUAGES)
def language(request: pytest.FixtureRequest) -> str:
    """Each SDK's language, unless the test parametrizes `language` itself."""
    return request.param


@pytest.fixture
def stack(language: str, environment: dict[str, str]) -> Stack:
    return Stack.of_language(language, environment)
