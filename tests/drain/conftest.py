"""The tests of this folder run against a real control plane, one for each of pytest's workers."""

from collections.abc import Callable, Iterator

import pytest

from support.clouds.cloud import Cloud
from support.cluster import Cluster, attached_cluster
from support.control_plane import ControlPlane, running_control_plane
from support.relay import Relay
from support.resource import Resource
from support.run import Run
from support.sandbox import Group, Sandbox


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ControlPlane]:
    with running_control_plane(tmp_path_factory.mktemp("control-plane")) as control_plane:
        yield control_plane


@pytest.fixture(autouse=True)
def cluster(sandbox: Sandbox, control_plane: ControlPlane) -> Iterator[Cluster]:
    # The sandbox's System pool has no nodes, and would pass for a group whose nodes are on their way.
    sandbox.aks.put_cluster(system_pool=False)
    with attached_cluster(sandbox, control_plane) as cluster:
        yield cluster


@pytest.fixture
def old(resource: Resource, cluster: Cluster, sandbox: Sandbox, cloud: Cloud) -> Group:
    """The group of `resource`: two nodes and no pods. A module may define another."""
    resource.up(cloud.inputs())
    cluster.wait_for_nodes()
    return sandbox.group()


@pytest.fixture
def replace(resource: Resource, cloud: Cloud) -> Callable[..., Run]:
    """Replaces that group. Its keywords are `fails`, and the inputs of `drain`."""
    return lambda fails=False, **drain: resource.up(cloud.inputs(drain=drain or None, **cloud.replacement), fails=fails)


@pytest.fixture
def relay(cluster: Cluster, control_plane: ControlPlane) -> Iterator[Relay]:
    """The provider's only way to the API server."""
    with Relay(control_plane.endpoint) as relay:
        cluster.kubelets.advertise(endpoint=f"https://{relay.address}")
        yield relay


@pytest.fixture
def environment(environment: dict[str, str]) -> dict[str, str]:
    """The other suites have no Kubernetes, and turn draining off."""
    environment.pop("NODEGROUP_DRAIN_MODE", None)
    return environment


@pytest.fixture
def language() -> str:
    """A drain lies between the engine and the plugin, so the cheapest language will do."""
    return "yaml"
