"""Our requests, held against the models of Microsoft's Python client and against what that client sends."""

from functools import partial
from urllib.parse import parse_qsl

import pytest
from azure.core import MatchConditions
from azure.mgmt.containerservice import models

from effects.aks import SAMPLES
from effects.sample import EVERYWHERE
from effects.test_effects import laid_over
from support.clouds.aks import Aks
from support.resource import Resource
from vendors.aks_client import LEAST, PLACE, Client
from vendors.aks_models import fields, problems, writable

PROPERTIES, _ = fields(models.AgentPool)["properties"]
LEFT_OUT = {
    "nodeImageVersion": "Sending it asks for a rollback.",
    "powerState": "A pool is always made running.",
    "gatewayProfile": "Gateway pools are not supported.",
    "virtualMachinesProfile": "Pools of the type VirtualMachines are not supported.",
    "virtualMachineNodesStatus": "It is an output of such pools.",
}
MAPS = ("tags", "nodeLabels", "vnetDNSOverrides", "kubeDNSOverrides")


@pytest.fixture
def cloud(sandbox):
    sandbox.set_durations(create=0, update=0, roll=0, delete=0)
    return Aks()


def leaves(value, path=()):
    """The paths in a body, written as `writable` does."""
    if isinstance(value, list):
        for item in value:
            yield from leaves(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(list(item.values()) if key in MAPS else item, (*path, key))
    else:
        yield ".".join(path)


def calls(sandbox):
    """Those to AKS since the last time, without their bodies."""
    requests = [each for each in sandbox.requests() if "/managedClusters/" in each.path]
    sandbox.clear_log()
    return {
        (each.method, each.path, frozenset(parse_qsl(each.query)), each.headers.get("if-none-match"))
        for each in requests
    }


def test_our_creates_are_valid_and_reach_every_writable_field(engine, sandbox, cloud):
    samples = [each for each in EVERYWHERE + SAMPLES if not each.refused and "aks.cluster" not in each.change]
    programs = [laid_over(laid_over(cloud.inputs(), each.base), each.change) for each in samples]

    engine.together(*(partial(Resource(engine, f"p{index}").up, each) for index, each in enumerate(programs)))

    bodies = [create.json() for create in sandbox.writes()]
    assert len(bodies) == len(programs)
    assert [problem for body in bodies for problem in problems(body, models.AgentPool)] == []
    sent = {path for body in bodies for path in leaves(body["properties"])}
    assert {path.split(".")[0] for path in writable(PROPERTIES) if path not in sent} == LEFT_OUT.keys()


def test_an_update_is_valid_and_sends_no_output(resource, sandbox, cloud):
    sandbox.aks.put_cluster(etags=True)
    resource.up(cloud.inputs(version="1.33", capacityType="SPOT"))

    resource.up(cloud.inputs(version="1.34", capacityType="SPOT", maxSize=5, labels={"tier": "web"}))

    updates = [update.json() for update in sandbox.requests(cloud.calls.update)]
    outputs = {name for name, (_, is_output) in fields(PROPERTIES).items() if is_output} | {"nodeImageVersion"}
    assert updates
    for body in updates:
        assert list(problems(body, models.AgentPool)) == []
        assert outputs.isdisjoint(body["properties"])


def test_a_lifecycle_has_the_clients_paths_and_parameters(resource, sandbox, cloud):
    resource.up(cloud.inputs(name="web"))
    resource.up(cloud.inputs(name="web", labels={"tier": "web"}))
    resource.destroy()
    ours = calls(sandbox)

    aks = Client(sandbox)
    aks.clusters.get(*PLACE)
    aks.pools.get_available_agent_pool_versions(*PLACE)
    aks.put(LEAST, match_condition=MatchConditions.IfMissing).result()
    aks.updated()
    aks.delete().result()

    assert {call[0] for call in ours} == {"GET", "PUT", "DELETE"}
    assert ours <= calls(sandbox)
