"""Drains that only GKE has: of pools that cannot be resized, beside odd pools, and through the DNS endpoint."""

import pytest

from drain.stage import PATIENT, SOON, assert_moved, assert_still_serving, load
from guards.servers import Answer, Server, issue_certificate
from support.checks import assert_mentions
from support.sandbox_gke import REGIONAL_CLUSTER_ID, REGIONAL_ZONES

pytestmark = pytest.mark.clouds("gke")

QUEUED_TAINT = {"key": "cloud.google.com/gke-queued", "operator": "Exists"}


def test_a_flex_start_successor_gets_its_nodes_from_its_autoscaler(resource, engine, cluster, sandbox, cloud):
    block = {"nodeConfig": {"flexStart": True}}
    resource.up(cloud.inputs(block, maxSize=4))
    sandbox.autoscale(resource.id, 2)
    old = load(cluster, sandbox)

    def is_a_pod_waiting():
        return any(not pod["spec"].get("nodeName") for pod in cluster.workloads.pods("web"))

    def autoscale():
        assert (sandbox.group(old.id).min, sandbox.group(old.id).max) == (0, 2)
        sandbox.autoscale(sandbox.groups()[-1].id, 2)

    with engine.when(is_a_pod_waiting, autoscale):
        resource.up(cloud.inputs(block, maxSize=4, namePrefix="next", drain=PATIENT))

    assert_moved(cluster, sandbox, old)
    assert cluster.lowest_ready()["web"] >= 3
    assert {write.status for write in sandbox.writes()} == {200}


@pytest.mark.parametrize(("before", "after"), [(3, 2), (2, 3)], ids=["a zone goes", "a fixed total is spread"])
def test_a_change_of_zones_that_takes_nodes_away_keeps_the_budget(resource, cluster, sandbox, cloud, before, after):
    def in_zones(count):
        block = {"cluster": REGIONAL_CLUSTER_ID, "nodeLocations": REGIONAL_ZONES[:count]}
        return cloud.inputs(block, desiredSize=6)

    resource.up(in_zones(before))
    old = load(cluster, sandbox)

    run = resource.up(in_zones(after))

    assert_mentions(run.log, "replaces the group", "gke.nodeLocations", "IN_PLACE")
    assert (len(sandbox.group().zones), len(sandbox.group().nodes)) == (after, 6)
    assert cluster.lowest_ready()["web"] >= 3
    assert_moved(cluster, sandbox, old)


def test_no_pod_is_evicted_in_the_hope_of_a_queued_node(resource, cluster, sandbox, cloud):
    block = {"queuedProvisioning": {"enabled": True}}
    resource.up(cloud.inputs(block, maxSize=4))
    sandbox.autoscale(resource.id, 1)
    cluster.wait_for_nodes()
    cluster.workloads.deployment("training", 2, tolerations=[QUEUED_TAINT])
    cluster.settle()
    old, changed = sandbox.group(), cloud.inputs(block, maxSize=4, namePrefix="next", drain=SOON)

    assert_mentions(resource.preview(changed).warnings, "training")
    assert_mentions(resource.up(changed, fails=True).problems, "training")

    assert cluster.evictions(status=None) == []
    assert_still_serving(cluster, sandbox, old)


def test_a_pool_that_cannot_be_read_stops_no_drain(cluster, sandbox, cloud, old, replace):
    load(cluster, sandbox)
    theirs = cloud.create_outside(sandbox, "theirs", initialNodeCount=None)
    sandbox.gke.show_newer(theirs.id, {"config": {"diskSizeGb": "large"}})

    replace()

    assert_moved(cluster, sandbox, old)


def test_a_refusal_at_the_dns_endpoint_names_its_permission(environment, tmp_path, sandbox, old, replace):
    authority, certificate = issue_certificate(tmp_path / "dns")
    environment["SSL_CERT_FILE"] = str(authority)

    with Server(lambda asked: Answer(403, b"<html>Forbidden</html>"), certificate) as endpoint:
        sandbox.gke.put_cluster(dns_endpoint=endpoint.address)
        problems = replace(fails=True).problems

    assert_mentions(problems, "container.clusters.connect", "nothing was created")
    assert sandbox.group().id == old.id
