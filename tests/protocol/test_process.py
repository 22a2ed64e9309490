"""The plugin as a process: how it starts, introduces itself, is attached to and is cancelled."""

import json
import signal
import subprocess

import grpc
import pytest
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import plugin_pb2, provider_pb2_grpc
from pulumi.runtime.proto import provider_pb2 as proto

from support import paths
from support.log_server import LogServer
from support.plugin import TYPE, URN, PartialFailure, Plugin, RpcError
from support.values import encode


@pytest.fixture
def schema(environment):
    with Plugin(environment) as unconfigured:
        return json.loads(unconfigured.call("GetSchema", proto.GetSchemaRequest()).schema)


def test_handshake_and_configure_promise_the_same(plugin):
    configured = plugin.call("Configure", proto.ConfigureRequest(args=encode({}), acceptSecrets=True))

    assert (plugin.handshake.accept_secrets, configured.acceptSecrets, configured.supportsPreview) == (True,) * 3
    assert plugin.handshake.supports_autonaming_configuration is configured.supports_autonaming_configuration is True
    assert plugin.handshake.accept_resources == configured.acceptResources


def test_the_plugin_and_its_schema_have_the_workspaces_version(plugin, schema):
    assert plugin.call("GetPluginInfo", Empty()).version == schema["version"] == paths.VERSION


def test_the_schema_is_the_committed_one(schema):
    assert schema == json.loads(paths.SCHEMA.read_text())
    assert list(schema["resources"]) == [TYPE]


def test_every_property_has_a_description(schema):
    owners = {"config": schema["config"], "provider": schema["provider"], **schema["resources"], **schema["types"]}
    described = {
        f"{token}.{name}": member.get("description")
        for token, owner in owners.items()
        for section in ("variables", "inputProperties", "properties")
        for name, member in owner.get(section, {}).items()
    }

    assert f"{TYPE}.minSize" in described
    assert [name for name, description in described.items() if not description] == []


@pytest.mark.parametrize("trap", ["default", "defaultInfo", "replaceOnChanges"])
def test_the_schema_leaves_defaults_and_replacement_to_the_plugin(schema, trap):
    assert f'"{trap}":' not in json.dumps(schema)


@pytest.mark.parametrize(
    "flags",
    [["--logtostderr", "-v=9", "--logflow"], ["--tracing", "file:trace"], ["--flag-of-a-later-engine"]],
    ids=" ".join,
)
def test_the_engines_flags_are_tolerated(resource, engine, cloud, flags):
    engine.flags = flags

    assert resource.up(cloud.inputs()).progress


def test_another_resource_type_is_refused(plugin):
    urn = URN.replace("NodeGroup", "Cluster")

    with pytest.raises(RpcError, match="Cluster"):
        plugin.call("Check", proto.CheckRequest(urn=urn, type=TYPE.replace("NodeGroup", "Cluster"), news=encode({})))


def test_an_interrupt_ends_an_idle_plugin_cleanly(plugin):
    plugin.cancel()
    plugin.process.send_signal(signal.SIGINT)

    assert plugin.process.wait(timeout=30) == 0


def test_cancel_ends_a_wait_and_leaves_the_plugin_serving(engine, sandbox, cloud):
    sandbox.hold_next("create")

    with engine.command(runs_program=True) as plugin:
        with engine.when(sandbox.groups, plugin.cancel), pytest.raises(PartialFailure) as partial:
            plugin.create(plugin.check(cloud.inputs()).inputs)
        plugin.cancel()

        assert partial.value.object.id == sandbox.group().id
        assert partial.value.reasons
        assert plugin.call("GetPluginInfo", Empty()).version


def test_no_group_is_created_after_cancel(plugin, sandbox, cloud):
    inputs = plugin.check(cloud.inputs()).inputs
    plugin.cancel()

    with pytest.raises(RpcError):
        plugin.create(inputs)
    assert sandbox.writes() == []


@pytest.fixture
def attached(environment):
    """A stub for a plugin that was started by hand, with no engine's address and no stdin."""
    with subprocess.Popen([paths.PLUGIN], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment) as process:
        try:
            with grpc.insecure_channel(f"127.0.0.1:{int(process.stdout.readline())}") as channel:
                yield provider_pb2_grpc.ResourceProviderStub(channel)
        finally:
            process.kill()


def test_an_attached_plugin_serves_one_run_after_another(attached, sandbox, cloud):
    for name in ("first", "second"):
        engine = LogServer()
        try:
            attached.Handshake(proto.ProviderHandshakeRequest(engine_address=engine.address))
            attached.Attach(plugin_pb2.PluginAttach(address=engine.address))
            attached.Configure(proto.ConfigureRequest(args=encode({}), acceptSecrets=True))
            urn = f"{URN}-{name}"
            checked = attached.Check(proto.CheckRequest(urn=urn, type=TYPE, news=encode(cloud.inputs(name=name))))
            created = attached.Create(proto.CreateRequest(urn=urn, type=TYPE, properties=checked.inputs), timeout=60)
            attached.Cancel(Empty())
        finally:
            engine.stop()

        assert created.id == sandbox.group(name).id
        assert urn in {message.urn for message in engine.messages}
