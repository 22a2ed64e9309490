"""A cloud's API gains a field in every object. Nothing fails, and no setting is lost without a word."""

import json
from dataclasses import dataclass

import pytest

from support.checks import assert_settled
from support.resource import Resource

FIELD = "nextYearsSetting"
MAPS = [
    *("labels", "tags", "resourceLabels", "metadata", "sysctls"),
    *("kubelet_args", "user_data", "servers", "additionalLabels", "metaData"),
    *("nodeLabels", "vnetDNSOverrides", "kubeDNSOverrides"),
]
TAINTS = [{"key": "tier", "value": "web", "effect": "NoSchedule"}]


@dataclass(frozen=True)
class Case:
    before: dict
    """Arguments of `cloud.inputs` for a group whose record has objects at each depth."""
    after: dict
    """Laid over those, they change a field in each object that an update can send."""
    outputs: tuple[str, ...]
    """The objects of the record that hold no settings."""
    patched: tuple[str, ...] = ()
    """The keys of an update's objects of which the cloud keeps what is left out."""
    envelope: str = ""
    """The object of the record that has all its settings, if the record is only an envelope."""


def gke_node_config(pids, backlog):
    linux = {"sysctls": {"net.core.somaxconn": backlog}, "hugepages": {"hugepageSize2m": 1}}
    kubelet = {"podPidsLimit": pids, "memoryManager": {"policy": "Static"}}
    return {"nodeConfig": {"kubeletConfig": kubelet, "linuxNodeConfig": linux}}


CASES = {
    "eks": Case(
        {"block": {"remoteAccess": {"sshKeyName": "ops", "sourceSecurityGroupIds": ["sg-1"]}}, "autoRepair": False},
        {"upgrade": {"maxUnavailable": 2}, "autoRepair": True},
        outputs=("health", "resources"),
        patched=("scalingConfig",),
    ),
    "gke": Case(
        {"block": gke_node_config(2048, "1024")},
        {"block": gke_node_config(4096, "2048"), "upgrade": {"maxSurge": 2}, "autoRepair": False},
        outputs=("kubeletCertInfo", "networkConfig.networkTierConfig"),
    ),
    "aks": Case(
        {"block": {"kubeletConfig": {"podMaxPids": 2048}}},
        {"upgrade": {"maxSurge": 2}},
        outputs=("properties.powerState",),
        envelope="properties",
    ),
    "scaleway": Case({}, {"upgrade": {"maxSurge": 2}}, outputs=(), patched=("upgrade_policy",)),
    "duplo": Case(
        {"block": {"volumes": [{"deviceName": "/dev/sdf", "volumeSize": 100}]}},
        {},
        outputs=("result", "ticketContext"),
    ),
}


def objects(value, path=""):
    """Each object in a JSON value that is no map, by its path."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from objects(item, f"{path}[{index}]")
    elif isinstance(value, dict):
        yield path, value
        for key, field in value.items():
            if key not in MAPS:
                yield from objects(field, f"{path}.{key}".lstrip("."))


def last_key(path):
    return path.rsplit(".", 1)[-1]


def is_named(path, run):
    """Whether a warning names the unknown field of the object at this path."""
    return f"{path}.{FIELD}".lstrip(".") in run.warnings.replace(",", " ").replace(";", " ").split()


@pytest.fixture
def case(cloud):
    return CASES[cloud.name]


@pytest.fixture
def inputs(cloud, case):
    return lambda **change: cloud.inputs(**{"minSize": 1, "maxSize": 4, "taints": TAINTS} | case.before | change)


@pytest.fixture
def settings(resource, sandbox, case, inputs):
    """Makes a group, lets the API gain its fields, and gives the paths of the record's objects that hold settings."""
    resource.up(inputs())
    sandbox.add_unknown_fields(FIELD, maps=MAPS)
    sandbox.clear_log()
    paths = [path for path, _ in objects(sandbox.group().raw) if not path.startswith(case.outputs)]
    paths = [path for path in paths if path.startswith(case.envelope)]
    assert len(paths) >= 3
    return paths


def test_a_group_imports_and_stays_settled(engine, resource, sandbox, inputs, settings):
    assert_settled(resource, inputs())

    imported = Resource(engine, "imported")
    program = imported.import_(resource.id).inputs

    assert_settled(imported, program)
    assert sandbox.writes() == []


def test_an_update_sends_the_fields_back_or_names_them(resource, sandbox, case, inputs, settings):
    changed = inputs(maxSize=5, labels={"tier": "web"}, **case.after)

    preview = resource.preview(changed)
    assert resource.up(changed).operation == "update"

    sent = [each for write in sandbox.writes() if write.body for each in objects(write.json())]
    replaced = {last_key(path) for path, fields in sent if path and FIELD not in fields} - set(case.patched)
    assert [path for path in settings if last_key(path) in replaced and not is_named(path, preview)] == []
    assert_settled(resource, changed)


@pytest.mark.parametrize("strategy", [None, "DELETE_FIRST"])
def test_a_successor_gets_the_fields_or_the_preview_names_them(resource, sandbox, cloud, inputs, settings, strategy):
    changed = inputs(replaceStrategy=strategy, **cloud.replacement)

    preview = resource.preview(changed)
    assert resource.up(changed).operation == "replace"

    (create,) = sandbox.requests(cloud.calls.create)
    body = create.json()
    carried = {path for path, fields in objects(body.get("nodePool", body)) if FIELD in fields}
    assert [path for path in settings if path not in carried and not is_named(path, preview)] == []
    assert_settled(resource, changed)


def test_a_replacement_says_nothing_of_an_ordinary_group(resource, cloud, inputs):
    resource.up(inputs())

    assert "no input covers" not in resource.preview(inputs(**cloud.replacement)).log


@pytest.mark.clouds("gke")
def test_a_carried_field_that_the_cloud_refuses_is_named_and_left_out(resource, sandbox, cloud, inputs, settings):
    error = {"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": "next_years_setting is output only"}}
    sandbox.respond(cloud.calls.create, 400, json.dumps(error))

    run = resource.up(inputs(**cloud.replacement))

    assert is_named("config.kubeletConfig", run)
    assert [FIELD in create.body for create in sandbox.requests(cloud.calls.create)] == [True, False]
