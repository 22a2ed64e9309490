"""Secrets and unknowns, at any depth."""

import copy

import pytest

from support.checks import assert_settled
from support.values import UNKNOWN, Secret, has_secret, has_unknown, revealed, rewrite

PATHS = [
    ("name",),
    ("maxSize",),
    ("minSize",),
    ("capacityType",),
    ("instanceTypes",),
    ("instanceTypes", 0),
    ("labels",),
    ("labels", "example.com/tier"),
    ("taints",),
    ("taints", 0),
    ("taints", 0, "key"),
    ("taints", 0, "value"),
    ("taints", 0, "effect"),
]
at_any_depth = pytest.mark.parametrize("path", PATHS, ids=lambda path: ".".join(map(str, path)))


@pytest.fixture
def declared(cloud):
    taints = [{"key": "tier", "value": "web", "effect": "NoSchedule"}]
    labels = {"example.com/tier": "web"}
    return cloud.inputs(name="web", minSize=2, maxSize=3, capacityType="ON_DEMAND", labels=labels, taints=taints)


def changed_at(inputs, path, change):
    result = parent = copy.deepcopy(inputs)
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = change(parent[path[-1]])
    return result


def is_secret_at(value, path):
    """Whether the value at `path`, or one around it, is secret."""
    return isinstance(value, Secret) or (bool(path) and is_secret_at(value[path[0]], path[1:]))


def in_the_clear(value):
    return str(rewrite(value, lambda node: None if isinstance(node, Secret) else node))


@at_any_depth
def test_a_secret_stays_secret_and_gives_no_diff(resource, declared, path):
    secretive = changed_at(declared, path, Secret)

    for run in (resource.preview(secretive), resource.up(secretive), resource.refresh()):
        assert is_secret_at(run.inputs, path)
        assert is_secret_at(run.outputs, path)
        assert not has_secret(run.outputs["cloud"])
    assert_settled(resource, secretive)


def test_a_secret_block_stays_secret(resource, sandbox, cloud):
    secretive = changed_at(cloud.inputs(), [cloud.name], Secret)

    resource.up(secretive)

    assert resource.id == sandbox.group().id
    assert is_secret_at(resource.outputs, [cloud.name, cloud.cluster_key])
    assert_settled(resource, secretive)


def test_a_value_that_becomes_secret_is_secret_in_the_outputs_without_a_write(resource, sandbox, cloud):
    resource.up(cloud.inputs(labels={"tenant": "canary"}))
    sandbox.clear_log()

    resource.up(cloud.inputs(labels={"tenant": Secret("canary")}))

    assert "canary" not in in_the_clear(resource.outputs)
    assert sandbox.writes() == []


def test_a_secret_is_in_no_message_and_no_partial_state(engine, resource, sandbox, cloud, capsys):
    def holding(value):
        taint = {"key": "tenant", "value": Secret(value), "effect": "NoExecute"}
        return cloud.inputs(labels={"tenant": Secret(value)}, taints=[taint])

    engine.flags = ["--logtostderr", "-v=11"]
    runs = [resource.up(holding("canary-1")), resource.preview(holding("canary-2"))]
    sandbox.fail_next("update", "InternalFailure", "the label canary-2 is not allowed")
    runs += [resource.up(holding("canary-2"), fails=True), resource.refresh(), resource.destroy()]

    shown = [f"{run.messages} {run.problems} {in_the_clear(run.outputs)}" for run in runs]
    assert [text for text in [*shown, capsys.readouterr().out] if "canary" in text or cloud.secret_key in text] == []


@pytest.mark.parametrize(
    "faulty",
    [
        {"labels": {"tenant": Secret("canary!")}},
        {"labels": Secret({"tenant": "canary!"})},
        {"desiredSize": Secret("canary")},
        {"capacityType": Secret("canary")},
        {"name": Secret("canary!")},
        {"version": Secret("canary")},
        {"instanceTypes": [Secret("canary.large")]},
    ],
    ids=lambda faulty: next(iter(faulty)),
)
def test_a_refusal_does_not_show_the_secret(resource, cloud, faulty):
    run = resource.preview(cloud.inputs(**faulty), fails=True)

    assert "canary" not in run.problems + run.log
    # The engine prints the value of a failure's property, secret or not.
    assert {failure.property for failure in run.failures} <= {""}


@at_any_depth
def test_an_unknown_passes_the_preview_of_a_create_and_stays_unknown(resource, sandbox, declared, path):
    run = resource.preview(changed_at(declared, path, lambda _: UNKNOWN))

    assert has_unknown(run.inputs[path[0]])
    assert has_unknown(run.outputs[path[0]])
    assert sandbox.writes() == []


def test_an_unknown_counts_as_a_change_and_replaces_only_a_fixed_field(resource, declared, cloud):
    del declared["name"]
    resource.up(declared)

    for path in PATHS[1:]:
        if path == ("capacityType",) and not cloud.has_spot:
            continue
        run = resource.preview(changed_at(declared, path, lambda _: UNKNOWN))

        fixed = ("capacityType",) if cloud.name == "gke" else ("instanceTypes", "capacityType")
        assert run.operation == ("replace" if path[0] in fixed else "update"), path


def test_an_unknown_inside_a_secret_stays_both(resource, cloud):
    tenant = resource.preview(cloud.inputs(labels={"tenant": Secret(UNKNOWN)})).inputs["labels"]

    assert has_secret(tenant)
    assert revealed(tenant) == {"tenant": UNKNOWN}


def test_the_preview_leaves_open_what_only_the_cloud_will_tell(resource, cloud):
    outputs = resource.preview(cloud.inputs(name="web")).outputs

    assert (outputs["name"], outputs["cloud"]) == ("web", cloud.name)
    assert outputs["status"] is outputs["createdAt"] is UNKNOWN


def test_a_null_is_an_absent_value(resource, cloud):
    resource.up(cloud.inputs() | {"version": None, "labels": {"tier": None}, "upgrade": {"force": None}})

    assert_settled(resource, cloud.inputs())
