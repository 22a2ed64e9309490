"""Credentials show in no state, output or log, even when a server repeats them."""

import base64
import json
import subprocess

import pytest

from adopt.fleet import CLUSTERS
from guards.identities import IN_SETTINGS, IN_VARIABLES, Identity, on_every_transport
from guards.servers import Answer, Server, echo_as_error, echo_as_page, forward, issue_certificate
from support import paths
from support.clouds import CLOUDS
from support.clouds.aks import Aks
from support.program import Declared, Program
from support.values import Secret, rewrite

MOST_VERBOSE = ("-v=9", "--logflow", "--logtostderr", "--debug")


def kubeconfig(url, authority, token):
    cluster = {"server": url, "certificate-authority-data": authority}
    return json.dumps(
        {
            "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [{"name": "only", "cluster": cluster}],
            "users": [{"name": "only", "user": {"token": token}}],
        }
    )


def told(run, resource, capsys):
    """All that a command left behind. The harness prints the plugin's stderr."""
    return f"{run}\n{resource.state}\n{capsys.readouterr().out}"


# Pulumi's YAML host logs every secret of a program at this level, before any provider has it.
@pytest.mark.parametrize("language", ["python"])
def test_the_clis_most_verbose_run_shows_no_credential(stack, sandbox, cloud, front, sign_in):
    in_settings = sign_in(IN_SETTINGS[cloud.name], front)
    in_variables = sign_in(IN_VARIABLES[cloud.name], front)
    inputs = cloud.inputs(drain={"kubeconfig": Secret(kubeconfig(front.url, None, "canary-kubeconfig"))})
    settings = rewrite(in_settings.settings, lambda node: Secret(node) if isinstance(node, str) else node)
    groups = {"first": Declared(inputs), "second": Declared(inputs, {"provider": "explicit"})}
    stack.write(Program(groups, providers={"explicit": settings}))
    sandbox.hold_next("create", times=2)
    front.answer = lambda asked: echo_as_error(asked) if len(sandbox.groups()) == 2 else forward(sandbox.url, asked)

    outcome = stack.up(*MOST_VERBOSE, fails=True)

    assert ["echo" in group["initErrors"][0] for group in stack.resources()] == [True, True]
    assert "nodegroup_http" in outcome.output
    shown = f"{outcome.output}\n{outcome.events}\n{stack.state_text()}"
    for identity in (in_settings, in_variables):
        assert identity.found_in("\n".join(asked.text() for asked in front.asked))
        assert identity.found_in(shown) == []
    assert Identity(["canary-kubeconfig"]).found_in(shown) == []


@on_every_transport
@pytest.mark.parametrize("echo", [echo_as_error, echo_as_page])
def test_a_refusal_that_repeats_the_request_shows_no_credential(resource, cloud, way, front, sign_in, echo, capsys):
    identity = sign_in(way, front)
    front.answer = echo

    run = resource.up(cloud.inputs(), fails=True)

    assert identity.found_in(front.asked[0].text())
    assert identity.found_in(told(run, resource, capsys)) == []


def test_a_failed_operation_that_repeats_a_credential_does_not_show_it(
    resource, sandbox, cloud, front, sign_in, capsys
):
    identity = sign_in(IN_VARIABLES[cloud.name], front)
    sandbox.fail_next("create", cloud.create_failure, f"echo {' '.join(identity.canaries)}")

    run = resource.up(cloud.inputs({"failureRetries": 0} if cloud.name == "duplo" else {}), fails=True)

    assert "echo" in run.problems
    assert identity.found_in(told(run, resource, capsys)) == []


@pytest.mark.parametrize(
    ("cloud", "source"),
    [
        *(pytest.param(cloud, "cloud", id=cloud.name) for cloud in CLOUDS),
        pytest.param(Aks(), "entra", id="aks-entra"),
        pytest.param(CLOUDS[0], "file", id="kubeconfig"),
    ],
)
def test_a_kubernetes_api_that_repeats_its_token_does_not_show_it(
    resource, environment, sandbox, cloud, source, tmp_path, capsys
):
    def echo(asked):
        message = f"echo {asked.headers['authorization']}"
        return Answer.of_json(400, {"kind": "Status", "status": "Failure", "code": 400, "message": message})

    authority_file, certificate = issue_certificate(tmp_path / "tls")
    authority = base64.b64encode(authority_file.read_bytes()).decode()
    del environment["NODEGROUP_DRAIN_MODE"]
    environment["NODEGROUP_DEBUG"] = "1"
    with Server(echo, certificate) as kubernetes:
        drain = {"timeout": "1s"}
        if source == "entra":
            sandbox.aks.put_cluster(entra=True)
        if source != "file":
            access = {"endpoint": kubernetes.url, "certificate_authority": authority}
            sandbox.call("kubernetes/attach", control_plane=access, token="the-sandboxs-own", user="anyone")
        else:
            drain["kubeconfig"] = Secret(kubeconfig(kubernetes.url, authority, "canary-kubeconfig"))
        resource.up(cloud.inputs(drain=drain))

        run = resource.destroy(fails=True)

    # A long token may be cut short in a message, so its start is looked for.
    tokens = Identity([asked.headers["authorization"].removeprefix("Bearer ")[:20] for asked in kubernetes.asked])
    assert "echo" in run.problems
    assert tokens.found_in(f"{run.problems}\n{run.messages}\n{capsys.readouterr().out}") == []


@on_every_transport
def test_discover_shows_no_credential_that_a_refusal_repeats(environment, home, cloud, way, front, sign_in):
    identity = sign_in(way, front)
    front.answer = echo_as_error

    command = [paths.PLUGIN, "discover", CLUSTERS[cloud.name]]
    done = subprocess.run(command, env=environment, cwd=home, capture_output=True, text=True, timeout=120)

    assert done.returncode == 1
    assert identity.found_in(done.stdout + done.stderr) == []
