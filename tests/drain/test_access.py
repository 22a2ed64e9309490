"""How the provider gets into the cluster: with the cloud's own credentials, verified TLS and few permissions."""

import base64
import json
import secrets
import time

import pytest

from drain.stage import SOON, assert_moved, assert_untouched, load, on_eks
from support import sandbox_eks as seeded
from support.certificates import Authority
from support.checks import assert_mentions
from support.control_plane import CLOUD_USER, KUBECONFIG_USER, PROVIDER_RULES
from support.environment import refusing_address
from support.values import Secret

TOKEN_SECONDS = 3
API_SERVER_REMEMBERS_TOKENS_SECONDS = 10


def use_google_file(environment, home, content):
    (home / "google.json").write_text(json.dumps(content))
    del environment["GOOGLE_OAUTH_ACCESS_TOKEN"]
    environment["GOOGLE_APPLICATION_CREDENTIALS"] = str(home / "google.json")


def test_a_certificate_from_another_authority_is_refused(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs())
    load(cluster, sandbox)
    cluster.kubelets.advertise(certificate_authority=base64.b64encode(Authority().certificate.encode()).decode())

    assert_mentions(resource.up(cloud.inputs(**cloud.replacement), fails=True).problems, "certificate")

    assert cluster.calls() == []
    assert len(sandbox.groups()) == 1


@on_eks
@pytest.mark.parametrize(
    ("kind", "verb"),
    [
        ("nodes", "patch"),
        ("pods", "watch"),
        ("pods/eviction", "create"),
        ("poddisruptionbudgets", "list"),
        ("pods", "patch"),
        ("deployments", "list"),
        ("jobs", "watch"),
    ],
)
def test_a_missing_permission_is_named_before_anything_is_created(
    resource, control_plane, cluster, sandbox, cloud, kind, verb
):
    user = f"limited-{secrets.token_hex(3)}"
    rules = [
        rule | {"verbs": [each for each in rule["verbs"] if each != verb or kind not in rule["resources"]]}
        for rule in PROVIDER_RULES
    ]
    control_plane.grant(user, [rule for rule in rules if rule["verbs"]], user)
    cluster.kubelets.set_user(user)
    # A key of its own gives it a token that the API server has not seen under another name.
    sandbox.eks.put_credentials(seeded.ACCESS_KEY, user)
    resource.engine.environment["AWS_SECRET_ACCESS_KEY"] = user
    resource.up(cloud.inputs())
    cluster.workloads.deployment("single", 1)
    load(cluster, sandbox)
    successor = cloud.inputs(**cloud.replacement)

    assert_mentions(resource.preview(successor).warnings, kind, verb)
    assert_mentions(resource.up(successor, fails=True).problems, kind, verb)

    assert_untouched(cluster, sandbox)


@on_eks
def test_a_drain_asks_for_nothing_beyond_the_documented_role(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs())
    cluster.workloads.deployment("single", 1)
    load(cluster, sandbox)

    run = resource.up(cloud.inputs(**cloud.replacement))

    assert [call for call in cluster.calls() if call.status in (401, 403)] == []
    assert {call.user for call in cluster.calls()} == {CLOUD_USER}
    assert "k8s-aws-v1" not in f"{run} {resource.state}"


@on_eks
def test_a_kubeconfig_replaces_the_clouds_access_and_stays_secret(stack, control_plane, cluster, sandbox, cloud):
    cluster.kubelets.advertise(endpoint=f"https://{refusing_address()}")
    stack.declare(cloud.inputs())
    stack.up()
    old = load(cluster, sandbox)
    stack.declare(cloud.inputs(drain={"kubeconfig": control_plane.kubeconfig(KUBECONFIG_USER)}, **cloud.replacement))

    outcome = stack.up()

    assert cluster.lowest_ready() == {"web": 3}
    assert {call.user for call in cluster.calls()} == {KUBECONFIG_USER}
    assert control_plane.tokens[KUBECONFIG_USER] not in outcome.output + stack.state_text()
    assert_moved(cluster, sandbox, old)


@on_eks
@pytest.mark.parametrize("strategy", ["CREATE_FIRST", "DELETE_FIRST"])
def test_a_new_kubeconfig_serves_the_old_group_however_the_cluster_is_spelt(
    resource, control_plane, cluster, sandbox, cloud, strategy
):
    cluster.kubelets.advertise(endpoint=f"https://{refusing_address()}")
    resource.up(cloud.inputs())
    old = load(cluster, sandbox)
    drain = {"kubeconfig": Secret(control_plane.kubeconfig(KUBECONFIG_USER))}

    respelt = {"cluster": cloud.cluster_spellings[0], "region": "US-EAST-1"}

    resource.up(cloud.inputs(respelt, drain=drain, replaceStrategy=strategy, **cloud.replacement))

    assert {call.user for call in cluster.calls()} == {KUBECONFIG_USER}
    assert_moved(cluster, sandbox, old)


@on_eks
def test_a_successor_in_a_new_default_region_keeps_its_kubeconfig_to_itself(
    resource, environment, control_plane, cluster, sandbox, cloud
):
    by_name = {"cluster": cloud.cluster_spellings[0]}
    resource.up(cloud.inputs(by_name))
    load(cluster, sandbox)
    cloud.create_outside(sandbox, "other")
    cluster.settle()
    sandbox.eks.put_cluster(region="eu-west-1")
    environment["AWS_REGION"] = "eu-west-1"
    drain = {"kubeconfig": Secret(control_plane.kubeconfig(KUBECONFIG_USER))}

    resource.up(cloud.inputs(by_name, drain=drain), replace=True)

    assert "eu-west-1" in resource.id
    assert KUBECONFIG_USER not in {call.user for call in cluster.evictions()}
    assert cluster.evictions()


@on_eks
@pytest.mark.parametrize("forced", [False, True], ids=["by its inputs", "by flag"])
def test_the_kubeconfig_of_another_cluster_is_not_used_on_the_old_group(
    resource, control_plane, cluster, sandbox, cloud, forced
):
    resource.up(cloud.inputs())
    load(cluster, sandbox)
    cloud.create_outside(sandbox, "other")
    cluster.settle()
    drain = {"kubeconfig": Secret(control_plane.kubeconfig(KUBECONFIG_USER))}
    moved = cloud.inputs({"cluster": sandbox.eks.put_cluster("second")}, drain=drain, replaceStrategy="DELETE_FIRST")

    resource.up(moved, replace=forced, delete_before_replace=True)

    assert cluster.evictions()
    assert KUBECONFIG_USER not in {call.user for call in cluster.calls()}


@on_eks
def test_a_destroy_takes_the_kubeconfig_from_state(resource, control_plane, cluster, sandbox, cloud):
    resource.up(cloud.inputs(drain={"kubeconfig": Secret(control_plane.kubeconfig(KUBECONFIG_USER))}))
    load(cluster, sandbox)
    cloud.create_outside(sandbox, "other")
    cluster.settle()

    resource.destroy()

    assert {call.user for call in cluster.evictions()} == {KUBECONFIG_USER}
    assert cluster.lowest_ready() == {"web": 3}


@on_eks
def test_a_broken_kubeconfig_is_refused_without_being_quoted(resource, cluster, sandbox, cloud):
    resource.up(cloud.inputs())
    load(cluster, sandbox)
    broken = Secret("users: canary-token\nclusters: [canary-token")

    run = resource.up(cloud.inputs(drain=SOON | {"kubeconfig": broken}, **cloud.replacement), fails=True)

    assert_mentions(run.problems, "drain.kubeconfig")
    assert "canary" not in run.problems + run.log
    assert_untouched(cluster, sandbox)


@pytest.mark.clouds("gke")
def test_a_service_accounts_key_reaches_the_cluster(resource, environment, home, cluster, sandbox, cloud):
    use_google_file(environment, home, sandbox.gke.service_account_key())
    resource.up(cloud.inputs())
    load(cluster, sandbox)

    resource.up(cloud.inputs(**cloud.replacement))

    assert cluster.lowest_ready() == {"web": 3}


@pytest.mark.clouds("eks", "gke", "aks", "duplo")
def test_a_token_that_expires_during_a_drain_is_renewed(resource, engine, environment, home, cluster, sandbox, cloud):
    if cloud.name == "eks":
        sandbox.eks.set_session_lifetime(TOKEN_SECONDS)
        engine.config = {"aws": {"assumeRole": {"roleArn": f"arn:aws:iam::{seeded.ACCOUNT}:role/deployer"}}}
    if cloud.name == "gke":
        sandbox.gke.set_token_lifetime(TOKEN_SECONDS)
        use_google_file(environment, home, sandbox.gke.authorized_user())
    if cloud.name == "aks":
        sandbox.aks.put_cluster(entra=True)
        sandbox.aks.put_credentials(token_seconds=TOKEN_SECONDS)
    resource.up(cloud.inputs())
    old = load(cluster, sandbox)
    cluster.kubelets.hold_pods()

    def outlast_the_token():
        if cloud.name == "duplo":
            sandbox.duplo.put_resource_group(kubernetes_token="the-next-token")
        time.sleep(TOKEN_SECONDS + API_SERVER_REMEMBERS_TOKENS_SECONDS)
        cluster.kubelets.release()

    with engine.when(cluster.evictions, outlast_the_token):
        resource.up(cloud.inputs(drain={"timeout": "60s"}, **cloud.replacement))

    assert cluster.lowest_ready() == {"web": 3}
    assert_moved(cluster, sandbox, old)


@pytest.mark.clouds("duplo")
def test_credentials_that_cannot_be_renewed_end_the_drain_long_before_its_timeout(
    resource, engine, cluster, sandbox, cloud
):
    resource.up(cloud.inputs())
    old = load(cluster, sandbox)
    cloud.create_outside(sandbox, "other")
    cluster.settle()
    cluster.kubelets.hold_pods()

    def expire():
        cloud.expire_credentials(sandbox)
        sandbox.duplo.put_resource_group(kubernetes_token="the-next-token")
        time.sleep(API_SERVER_REMEMBERS_TOKENS_SECONDS)
        cluster.kubelets.release()

    with engine.when(cluster.evictions, expire):
        run = resource.destroy(fails=True)

    assert_mentions(run.problems, "could not be renewed", "The group stays")
    assert_mentions(run.warnings, "`pulumi up --refresh`")

    cloud.expire_credentials(sandbox, expired=False)
    resource.refresh()
    resource.up(cloud.inputs())
    assert sandbox.group(old.id).nodes == old.nodes
    assert cluster.marks() == {}


@pytest.fixture
def losing_the_session(resource, engine, home, control_plane, cluster, sandbox, cloud):
    """A loaded group whose kubeconfig runs a command. In this context, the command fails after the first eviction."""
    status = {"token": control_plane.tokens[KUBECONFIG_USER], "expirationTimestamp": "2020-01-01T00:00:00Z"}
    session, version = home / "session.json", "client.authentication.k8s.io/v1"
    session.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))
    kubeconfig = json.loads(control_plane.kubeconfig(KUBECONFIG_USER))
    kubeconfig["users"][0]["user"] = {"exec": {"apiVersion": version, "command": "/bin/cat", "args": [str(session)]}}
    resource.up(cloud.inputs(drain={"kubeconfig": Secret(json.dumps(kubeconfig))}))
    load(cluster, sandbox)
    cloud.create_outside(sandbox, "other")
    cluster.settle()
    cluster.kubelets.hold_pods()
    return engine.when(cluster.evictions, lambda: (session.unlink(), cluster.kubelets.release()))


@on_eks
def test_a_credential_command_that_stops_working_ends_the_drain(resource, sandbox, losing_the_session):
    with losing_the_session:
        assert_mentions(resource.destroy(fails=True).problems, "could not be renewed", "run its command by hand")

    assert len(sandbox.groups()) == 2


@on_eks
def test_a_forced_drain_without_credentials_goes_on_at_its_timeout(resource, sandbox, environment, losing_the_session):
    environment.update(NODEGROUP_DRAIN_FORCE="true", NODEGROUP_DRAIN_TIMEOUT="30s")

    with losing_the_session:
        assert_mentions(resource.destroy().warnings, "timed out")

    assert sandbox.group().name == "other"
