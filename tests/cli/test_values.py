"""Secrets, unknowns and refused input on their way through the SDKs and the engine."""

from support.program import Later
from support.values import SECRET_SIGNATURE, SIGNATURE_KEY, Secret


def test_a_secret_input_stays_secret_through_up_and_refresh(stack, sandbox, cloud):
    stack.declare(cloud.inputs(labels={"tier": "web", "customer": Secret("canary")}))

    printed = stack.up("--diff").output
    assert "canary" not in stack.state_text()
    printed += stack.refresh("--diff", "--expect-no-changes").output

    assert sandbox.group().labels["customer"] == "canary"
    assert "canary" not in stack.state_text() + printed
    assert stack.exports()["workers"]["labels"][SIGNATURE_KEY] == SECRET_SIGNATURE


def test_a_cluster_from_the_same_run_is_previewed_without_the_cloud(stack, sandbox, cloud):
    cluster = Later(cloud.base_block[cloud.cluster_key])
    stack.declare(cloud.inputs(block={cloud.cluster_key: cluster}, labels={"tier": Later("web")}))

    assert stack.preview().operations == {"workers": "create"}
    assert sandbox.requests() == []

    stack.up()
    assert cloud.own_labels(sandbox.group()) == {"tier": "web"}


def test_the_preview_names_every_fault_at_once(stack, sandbox, cloud):
    stack.declare(cloud.inputs(minSize=5, maxSize=2, taints=[{"key": "not a key", "effect": "NoSchedule"}]))

    outcome = stack.preview(fails=True)

    assert "maxSize" in outcome.output
    assert "taints[0].key" in outcome.output
    assert "<nil>" not in outcome.output
    assert sandbox.writes() == []
