"""User data, as Python's own `email`, YAML and TOML parsers read it."""

import base64
import tomllib
from random import Random

import pytest
import yaml

from eks.templates import BASE, IN_PLACE, NODE_CONFIG, REPLACE, SCRIPT, custom_image, mime_parts, node_config, user_data
from support import sandbox_eks as seeded
from support.checks import assert_mentions, assert_settled

BOTTLEROCKET = {"amiType": "BOTTLEROCKET_x86_64"}
WINDOWS = {"amiType": "WINDOWS_CORE_2022_x86_64"}
SHELL = "text/x-shellscript"
MEMORY = "memory.available"
KUBELET = {
    "maxPods": 110,
    "kubeReserved": {"cpu": "250m", "memory": "1Gi"},
    "systemReserved": {"memory": "500Mi"},
    "evictionHard": {MEMORY: "200Mi", "nodefs.available": "10%"},
    "evictionSoft": {MEMORY: "500Mi"},
    "evictionSoftGracePeriod": {MEMORY: "1m30s"},
    "imageGcHighThresholdPercent": 70,
    "imageGcLowThresholdPercent": 50,
    "containerLogMaxSize": "50Mi",
    "containerLogMaxFiles": 3,
    "cpuManagerPolicy": "static",
    "topologyManagerPolicy": "best-effort",
    "podPidsLimit": 4096,
    "clusterDns": ["169.254.20.10"],
}
REGISTERED = {
    "labels": {"tier": "web"},
    "taints": [{"key": "gpu", "effect": "NoSchedule"}, {"key": "tier", "value": "web", "effect": "NoExecute"}],
}

# From the definition of NodeConfig that nodeadm publishes (awslabs/amazon-eks-ami, nodeadm/crds), where
# `kubelet.config` is a KubeletConfiguration.
NODEADM_FIELDS = {
    "cluster": {"name", "apiServerEndpoint", "certificateAuthority", "cidr", "enableOutpost", "id"},
    "kubelet": {"config", "flags"},
}
# Our inputs whose names differ in KubeletConfiguration.
RESPELT = {
    "imageGcHighThresholdPercent": "imageGCHighThresholdPercent",
    "imageGcLowThresholdPercent": "imageGCLowThresholdPercent",
    "clusterDns": "clusterDNS",
}

OWN_CONFIG = (
    "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  instance:\n    localStorage: {strategy: RAID0}\n"
)
DOCUMENT = f"""MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="//"

--//
Content-Type: text/x-shellscript; charset="us-ascii"

#!/bin/sh
echo grüße

--//
Content-Type: multipart/mixed; boundary="inner"

--inner
Content-Type: text/cloud-config
Merge-Type: list(append)+dict(recurse_array)
Content-Transfer-Encoding: base64

{base64.b64encode(b"packages: [jq]").decode()}
--inner--
--//
Content-Type: {NODE_CONFIG}

{OWN_CONFIG}
--//--
"""
AWKWARD = "#!/bin/sh\ncat <<E\n--nodegroup-boundary--\nContent-Type: x\n\n" + "é=" * 600 + " \nE"


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (SCRIPT, [(SHELL, SCRIPT)]),
        ("\n" + SCRIPT, [(SHELL, SCRIPT)]),
        (base64.b64encode(SCRIPT.encode()).decode(), [(SHELL, SCRIPT)]),
        (base64.encodebytes(SCRIPT.encode() * 9).decode(), [(SHELL, SCRIPT * 9)]),
        ("dnf install -y jq", [(SHELL, "#!/bin/bash\ndnf install -y jq")]),
        ("#cloud-config\npackages: [jq]\n", [("text/cloud-config", "#cloud-config\npackages: [jq]\n")]),
        (OWN_CONFIG, [(NODE_CONFIG, OWN_CONFIG)]),
        (AWKWARD, [(SHELL, AWKWARD)]),
        (
            DOCUMENT,
            [(SHELL, "#!/bin/sh\necho grüße\n"), ("text/cloud-config", "packages: [jq]"), (NODE_CONFIG, OWN_CONFIG)],
        ),
    ],
    ids=[
        "script",
        "blank line",
        "base64",
        "wrapped base64",
        "commands",
        "cloud-config",
        "NodeConfig",
        "our boundary",
        "nested MIME",
    ],
)
def test_on_amazon_linux_the_users_parts_come_unchanged_before_ours(resource, cloud, template, text, parts):
    resource.up(cloud.inputs({"kubelet": {"maxPods": 50}}, **IN_PLACE))
    inputs = cloud.inputs({"userData": text, "kubelet": {"maxPods": 50}}, **IN_PLACE)

    resource.up(inputs)

    assert mime_parts(template())[:-1] == parts
    assert ("Merge-Type: list(append)" in user_data(template())) == (text == DOCUMENT)
    assert node_config(template())["spec"] == {"kubelet": {"config": {"maxPods": 50}}}
    assert_settled(resource, inputs)


def test_the_same_inputs_give_the_same_bytes(resource, cloud, template):
    inputs = cloud.inputs({"userData": DOCUMENT, "kubelet": KUBELET})
    resource.up(inputs)
    first = user_data(template())

    resource.up(inputs, replace=True)

    assert user_data(template()) == first


def test_a_custom_amazon_linux_gets_a_whole_node_config_of_published_fields(resource, sandbox, cloud, template):
    inputs = cloud.inputs(custom_image("AL2023") | {"kubelet": KUBELET}, **REGISTERED)
    resource.up(inputs)

    config, cluster = node_config(template()), cloud.client(sandbox).describe_cluster(name=seeded.CLUSTER)["cluster"]
    spec = config.pop("spec")
    assert config == {"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig"}
    assert all(set(fields) <= NODEADM_FIELDS[section] for section, fields in spec.items())
    assert spec["cluster"] == {
        "name": seeded.CLUSTER,
        "apiServerEndpoint": cluster["endpoint"],
        "certificateAuthority": cluster["certificateAuthority"]["data"],
        "cidr": "172.20.0.0/16",
    }
    assert spec["kubelet"]["config"] == {RESPELT.get(name, name): value for name, value in KUBELET.items()}
    assert spec["kubelet"]["flags"] == [
        "--node-labels=tier=web",
        "--register-with-taints=gpu:NoSchedule,tier=web:NoExecute",
    ]
    assert_settled(resource, inputs)


def test_with_a_custom_image_new_taints_reach_the_next_nodes_too(resource, cloud, template):
    resource.up(cloud.inputs(custom_image("AL2023"), **REGISTERED, **IN_PLACE))

    run = resource.up(cloud.inputs(custom_image("AL2023"), labels=REGISTERED["labels"], **IN_PLACE))

    assert "rolls the nodes: eks.kubelet.registerWithTaints" in run.log
    assert node_config(template())["spec"]["kubelet"] == {"flags": ["--node-labels=tier=web"]}


@pytest.mark.parametrize("image", [BOTTLEROCKET, custom_image("BOTTLEROCKET")], ids=["EKS's", "custom"])
def test_on_bottlerocket_our_keys_join_the_users_toml(resource, cloud, template, image):
    own = '[settings]\nmotd = "a \\\\ é\\n[x]"\nkubernetes.registry-qps = 20\n'
    own += '[settings.kernel.sysctl]\n"vm.swappiness" = "1"\n'
    inputs = cloud.inputs(image | {"userData": own, "kubelet": KUBELET}, **REGISTERED)

    resource.up(inputs)

    settings = tomllib.loads(user_data(template()))["settings"]
    kubernetes = settings.pop("kubernetes")
    assert settings == {"motd": "a \\ é\n[x]", "kernel": {"sysctl": {"vm.swappiness": "1"}}}
    assert (kubernetes["registry-qps"], kubernetes["max-pods"], kubernetes["cluster-dns-ip"]) == (
        20,
        110,
        ["169.254.20.10"],
    )
    assert kubernetes["eviction-hard"] == KUBELET["evictionHard"]
    if "imageId" in image:
        assert (kubernetes["cluster-name"], kubernetes["node-labels"]) == (seeded.CLUSTER, {"tier": "web"})
        assert kubernetes["node-taints"] == {"gpu": [":NoSchedule"], "tier": ["web:NoExecute"]}
    else:
        assert len(kubernetes) == len(KUBELET) + 1
    assert_settled(resource, inputs)


@pytest.mark.parametrize(
    "text", ["Write-Host 'a'", "<powershell>\nWrite-Host 'a'\n</powershell>\n<persist>true</persist>"]
)
def test_on_windows_the_script_is_one_block(resource, cloud, template, text):
    resource.up(cloud.inputs(WINDOWS | {"userData": text}))

    assert user_data(template()).split() == ["<powershell>", "Write-Host", "'a'", "</powershell>", *text.split()[4:]]
    assert_settled(resource, cloud.inputs(WINDOWS | {"userData": text}))


def test_a_custom_windows_bootstraps_after_the_users_script(resource, cloud, template):
    block = custom_image("WINDOWS") | {"userData": "Write-Host 'a'", "kubelet": {"evictionHard": {MEMORY: "1Gi"}}}
    resource.up(cloud.inputs(block, **REGISTERED))

    opening, own, _, call, closing = user_data(template()).splitlines()
    assert (opening, own, closing) == ("<powershell>", "Write-Host 'a'", "</powershell>")
    assert_mentions(
        call, "Start-EKSBootstrap.ps1", "-EKSClusterName 'demo'", f"'--eviction-hard={MEMORY}<1Gi --node-labels"
    )
    assert_settled(resource, cloud.inputs(block, **REGISTERED))


def test_the_user_data_of_another_family_is_sent_as_it_is(resource, cloud, template):
    inputs = cloud.inputs(custom_image("CUSTOM") | {"userData": "#cloud-config\nruncmd: [join]\n"}, **REGISTERED)
    resource.up(inputs)

    assert yaml.safe_load(user_data(template())) == {"runcmd": ["join"]}
    assert_settled(resource, inputs)


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ({"userData": SCRIPT + "#" * 16_384}, "at most 16384"),
        ({"userData": DOCUMENT.replace('"//"', '"hunter2"')}, "boundary"),
        ({"userData": "[settings]\nmotd = 'hunter2'"}, "Amazon Linux"),
        (BOTTLEROCKET | {"userData": SCRIPT}, "not valid TOML at line 2"),
        (
            BOTTLEROCKET | {"userData": "settings.kubernetes.max-pods = 'hunter2'", "kubelet": {"maxPods": 5}},
            "keep one",
        ),
        (WINDOWS | {"userData": "hunter2</powershell>"}, "one pair"),
        (WINDOWS | {"userData": SCRIPT}, "PowerShell"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_user_data_is_refused_in_the_preview_and_never_quoted(resource, cloud, block, words):
    run = resource.preview(cloud.inputs(block), fails=True)

    assert_mentions(run.problems, "eks.userData", words)
    assert "hunter2" not in run.problems + run.log


def test_user_data_is_in_no_message_of_any_run(resource, sandbox, cloud, template):
    runs = [resource.up(cloud.inputs({"userData": SCRIPT}, **IN_PLACE))]
    sandbox.fail_next("roll", cloud.roll_failure)
    runs.append(resource.up(cloud.inputs({"userData": SCRIPT + "true"}, **IN_PLACE), fails=True))
    sandbox.fault("forbidden", cloud.calls.delete)
    runs += [resource.up(cloud.inputs({"userData": SCRIPT + "false"}, **REPLACE), fails=True), resource.destroy()]

    said = "\n".join(text for run in runs for text in (run.problems, *(message.text for message in run.messages)))
    assert "eks.userData" in said
    assert "hunter2" not in said


PIECES = [
    *("#!/bin/sh", "#cloud-config", "echo 'é' \"$x\"", "\n", "\n", "\r\n", "\r", " ", "\t", "--", "nodegroup-boundary"),
    *(
        "<powershell>",
        "</powershell>",
        "<persist>true</persist>",
        "pulumi-nodegroup.json",
        "# pulumi-nodegroup sets: max-pods",
    ),
    *("# pulumi-nodegroup joins the cluster with {}", "[settings]\n", "[settings.kubernetes]\n", "a = 1\n", "b = {}\n"),
    *("c = 2024-01-01\n", OWN_CONFIG, DOCUMENT, "Content-Type: text/x-shellscript\n\n", "IyEvYmluL3NoCnRydWUK"),
]
IMAGES = [{}, BOTTLEROCKET, WINDOWS, *map(custom_image, seeded.IMAGES)]


@pytest.mark.parametrize("image", IMAGES, ids=lambda image: image.get("amiType") or image.get("imageFamily"))
def test_any_text_is_refused_in_the_preview_or_reads_back_with_no_diff(resource, cloud, template, image):
    random, accepted = Random(str(image)), 0
    resource.up(cloud.inputs(image | BASE, **IN_PLACE))

    for _ in range(6):
        text = "".join(random.choices(PIECES, k=random.randint(1, 4)))
        inputs = cloud.inputs(image | BASE | {"userData": text}, **IN_PLACE)
        try:
            resource.preview(inputs)
        except AssertionError:
            assert "eks.userData" in resource.preview(inputs, fails=True).problems
            continue
        accepted += 1
        resource.up(inputs)
        assert_settled(resource, inputs)
    assert accepted
