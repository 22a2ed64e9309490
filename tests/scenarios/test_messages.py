"""What a preview says beyond its diff, and how every message is worded."""

import re

import pytest

from support import sandbox_eks
from support.checks import assert_mentions
from support.clouds import CLOUDS
from support.values import Secret


def test_the_preview_of_a_create_shows_what_the_group_will_get(resource, cloud):
    shown = dict(re.findall(r"^workers:   ([\w.]+): (.*)$", resource.preview(cloud.inputs()).log, re.MULTILINE))
    resource.up(cloud.inputs())

    if cloud.current_version:
        assert shown["version"] == resource.outputs["version"]
    expected = {
        "eks": {"eks.amiType", "eks.subnetIds", "eks.nodeRoleArn"},
        "gke": {"gke.nodeLocations", "gke.nodeConfig.imageType", "gke.nodeConfig.serviceAccount"},
        "aks": {"version"},
        "scaleway": {"scaleway.rootVolumeType"},
        "duplo": {"version", "duplo.amiType"},
    }
    assert shown.keys() >= expected[cloud.name]


@pytest.mark.clouds("eks")
def test_the_preview_names_the_image_the_subnets_and_a_role_that_will_be_made(resource, cloud):
    log = resource.preview(cloud.inputs()).log
    resource.up(cloud.inputs())

    made = resource.outputs["eks"]
    assert_mentions(log, made["amiType"], *made["subnetIds"], "a new IAM role")
    assert "new IAM role" not in resource.preview(cloud.inputs(**cloud.replacement)).log


@pytest.mark.clouds("eks")
def test_the_preview_repeats_no_input_and_shows_no_inherited_secret(resource, cloud):
    declared = cloud.inputs({"nodeRoleArn": Secret(sandbox_eks.NODE_ROLE_ARN), "amiType": "BOTTLEROCKET_x86_64"})
    assert not re.search("nodeRoleArn|amiType", resource.preview(declared).log)
    resource.up(declared)

    assert "nodeRoleArn" not in resource.preview(cloud.inputs(**cloud.replacement)).log


def leave_a_delete_pending(resource, sandbox, cloud, successor):
    """Returns the old group."""
    resource.up(cloud.inputs())
    old = sandbox.group()
    sandbox.respond(cloud.calls.delete, 400, times=None)
    resource.up(successor, fails=True)
    sandbox.clear_faults()
    return old


def test_a_pending_delete_is_announced_with_the_way_back(resource, sandbox, cloud):
    successor = cloud.inputs(**cloud.replacement)
    old = leave_a_delete_pending(resource, sandbox, cloud, successor)
    assert "unfinished" not in resource.refresh().warnings

    assert_mentions(resource.preview(successor).warnings, f"deletes the old group {old.name}", "go back", "restore")

    going_back = resource.up(cloud.inputs())
    assert "unfinished" not in going_back.warnings
    assert sandbox.group().id == old.id


def test_a_pending_delete_on_another_cloud_is_announced(resource, sandbox):
    cloud, other = CLOUDS[:2]
    old = leave_a_delete_pending(resource, sandbox, cloud, other.inputs())

    assert_mentions(resource.preview(other.inputs()).warnings, old.name, f"{cloud.name}.{cloud.cluster_key}")


def test_a_finished_replacement_is_not_announced_and_after_a_refresh_not_looked_for(resource, sandbox, cloud):
    successor = cloud.inputs(**cloud.replacement)
    resource.up(cloud.inputs())
    resource.up(successor)
    assert resource.preview(successor).warnings == ""

    resource.refresh()
    sandbox.clear_log()
    resource.preview(successor)

    assert sandbox.requests() == []


def test_each_line_names_its_group_and_counts_in_plain_grammar(resource, sandbox, cloud):
    runs = [
        resource.preview(cloud.inputs(desiredSize=1)),
        resource.up(cloud.inputs(desiredSize=2)),
        resource.up(cloud.inputs(desiredSize=1)),
        resource.up(cloud.inputs(minSize=2, maxSize=3)),
        resource.up(cloud.inputs(minSize=0, maxSize=1, **cloud.replacement)),
    ]
    sandbox.respond(cloud.calls.delete, 400, times=None)
    runs.append(resource.destroy(fails=True))

    lines = [line for run in runs for line in f"{run.log}\n{run.problems}".splitlines() if line]
    assert [line for line in lines if not line.startswith("workers: ")] == []
    assert [line for line in lines if re.search(r"\b1 (nodes|pods|zones)\b", line)] == []
