"""The engine model in support/ stands in for the CLI in most tests. Here both go through the same hard cases."""

import json

import pytest

from support.plugin import TYPE, Plugin

pytestmark = [pytest.mark.parametrize("language", ["yaml"]), pytest.mark.clouds("eks")]

RESOURCE_CALLS = ("Check", "Diff", "Create", "Read", "Update", "Delete")


def story(cloud, sandbox):
    """Commands, each with its inputs and whether it fails."""
    labelled = {"labels": {"tier": "web"}}
    yield "preview", cloud.inputs(), False
    yield "up", cloud.inputs(), False
    yield "up", cloud.inputs(), False
    sandbox.fail_next("update", "Unknown")
    yield "up", cloud.inputs(**labelled), True
    yield "up", cloud.inputs(**labelled), False
    yield "refresh", None, False
    sandbox.fault("forbidden", "DeleteNodegroup", times=None)
    yield "up", cloud.inputs(**cloud.replacement), True
    sandbox.clear_faults()
    yield "up", cloud.inputs(**cloud.replacement), False
    yield "destroy", None, False


def test_the_model_makes_the_calls_and_keeps_the_state_of_the_real_engine(
    stack, resource, sandbox, cloud, home, monkeypatch
):
    real = []
    for number, (command, inputs, fails) in enumerate(story(cloud, sandbox)):
        log = home / f"grpc-{number}.jsonl"
        stack.environment["PULUMI_DEBUG_GRPC"] = str(log)
        if inputs:
            stack.declare(inputs)
        getattr(stack, command)(fails=fails)
        entries = [json.loads(line) for line in log.read_text().splitlines()]
        calls = [
            entry["method"].rpartition("/")[2]
            for entry in entries
            if entry.get("progress") != "request_started" and TYPE in (entry.get("request") or {}).get("urn", "")
        ]
        saved = [(bool(each.get("delete")), bool(each.get("initErrors"))) for each in stack.resources()]
        real.append((command, [call for call in calls if call in RESOURCE_CALLS], sorted(saved)))

    methods = []
    send = Plugin.call

    def record(plugin, method, request):
        methods.append(method)
        return send(plugin, method, request)

    monkeypatch.setattr(Plugin, "call", record)
    modelled = []
    for command, inputs, fails in story(cloud, sandbox):
        methods.clear()
        getattr(resource, command)(*([inputs] if inputs else []), fails=fails)
        state = resource.state
        saved = [
            (each is not state.current, bool(each.init_errors))
            for each in (state.current, *state.pending_deletes)
            if each
        ]
        modelled.append((command, [method for method in methods if method in RESOURCE_CALLS], sorted(saved)))

    assert modelled == real
