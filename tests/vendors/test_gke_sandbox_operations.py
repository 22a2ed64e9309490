"""Google's Python client drives the sandbox: operations, clusters and Compute Engine."""

import pytest

from support import sandbox_gke as seeded
from vendors.gke_client import Client, metrics, refusal


@pytest.fixture
def gke(sandbox):
    sandbox.set_durations(create=0, update=0, roll=0, delete=0)
    return Client(sandbox)


def pages(collection, method="list", **arguments):
    request = getattr(collection, method)(project=seeded.PROJECT, **arguments)
    while request:
        page = request.execute()
        yield page
        request = getattr(collection, f"{method}_next")(request, page)


def test_a_roll_reports_its_nodes(gke, sandbox):
    gke.created()
    sandbox.hold_next("roll")

    operation = gke.call("update", machineType="e2-small")

    assert (gke.get()["status"], metrics(gke.poll(operation))["NODES_DONE"]) == ("RECONCILING", 1)
    assert f"/projects/{seeded.PROJECT_NUMBER}/zones/{seeded.ZONE}/" in operation["selfLink"]
    sandbox.release()
    assert {"NODES_TOTAL": 2, "NODES_DONE": 2, "NODES_FAILED": 0}.items() <= metrics(gke.finish(operation)).items()


def test_a_pending_operation_does_not_show_on_its_pool(gke, sandbox):
    gke.created()
    sandbox.set_durations(delete=600)

    assert gke.delete()["status"] == "PENDING"
    assert (gke.get()["status"], sandbox.group().status) == ("RUNNING", "STOPPING")


def test_a_failed_create_leaves_a_pool_that_can_only_be_deleted(gke, sandbox):
    sandbox.fail_next("create", "GCE_QUOTA_EXCEEDED", "Quota 'CPUS' exceeded.")

    operation = gke.finish(gke.create())

    assert operation["error"]["code"] == 8
    assert "Quota 'CPUS' exceeded." in operation["statusMessage"]
    assert (gke.get()["status"], gke.get()["conditions"][0]["code"]) == ("ERROR", "GCE_QUOTA_EXCEEDED")
    assert (refusal(gke.create)["code"], refusal(gke.call, "setSize", nodeCount=1)["code"]) == (409, 400)
    assert "error" not in gke.finish(gke.delete())


def test_a_failed_upgrade_shows_a_version_that_no_node_has(gke, sandbox):
    gke.created(version="1.33")
    sandbox.fail_next("roll", "GCE_STOCKOUT")

    pool = gke.updated(nodeVersion="-")

    assert (pool["status"], pool["version"]) == ("RUNNING_WITH_ERROR", seeded.VERSION)
    assert sandbox.group().version == seeded.OLDER_VERSION
    assert gke.updated(nodeVersion="-")["status"] == "RUNNING"
    assert (sandbox.group().version, sandbox.gke.outdated_nodes(gke.id())) == (seeded.VERSION, [])


def test_a_pool_runs_one_operation_at_a_time_but_for_management(gke, sandbox):
    gke.created()
    sandbox.hold_next("roll")
    roll = gke.call("update", machineType="e2-small")

    error = refusal(gke.delete)

    assert (error["status"], error["details"][0]["reason"]) == ("FAILED_PRECONDITION", "CLUSTER_ALREADY_HAS_OPERATION")
    assert roll["name"] in error["message"]
    gke.finish(gke.call("setManagement", management={}))
    sandbox.release()
    gke.finish(roll)
    assert (gke.get()["management"], gke.get()["config"]["machineType"]) == ({}, "e2-small")


def test_gkes_own_operation_keeps_the_cluster_busy(gke, sandbox):
    name = sandbox.gke.start_operation()

    assert f"Operation {name} is currently upgrading cluster demo" in refusal(gke.create)["message"]
    assert gke.clusters.get(name=gke.cluster).execute()["status"] == "RECONCILING"
    assert [each["name"] for each in gke.operations.list(parent=gke.location).execute()["operations"]] == [name]
    sandbox.gke.finish_operations()
    assert gke.created()["status"] == "RUNNING"


def test_a_cluster_runs_five_operations_at_once(gke, sandbox):
    sandbox.hold_next("create", times=5)
    for index in range(5):
        gke.create(f"pool-{index}")

    assert refusal(gke.create)["status"] == "RESOURCE_EXHAUSTED"
    assert Client(sandbox, cluster=seeded.REGIONAL_CLUSTER_ID).created()["status"] == "RUNNING"


def test_only_a_pool_with_the_flag_waits_for_a_budget_before_it_goes(gke, sandbox):
    gke.created("careless")
    gke.created("careful", nodeDrainConfig={"respectPdbDuringNodePoolDeletion": True})
    for group in sandbox.groups():
        sandbox.gke.block_drain(group.id)

    held = gke.delete("careful")
    gke.finish(gke.delete("careless"))

    assert (gke.poll(held)["status"], sandbox.group().status, len(sandbox.group().nodes)) == ("RUNNING", "STOPPING", 2)
    sandbox.gke.block_drain(gke.id("careful"), blocked=False)
    gke.finish(held)
    assert sandbox.groups() == []


def test_a_blue_green_roll_lists_both_sets_of_managers(gke, sandbox):
    [blue] = gke.created(upgradeSettings={"strategy": "BLUE_GREEN"})["instanceGroupUrls"]
    sandbox.gke.block_drain(gke.id())

    operation = gke.call("update", nodeVersion="-")

    [green] = gke.get()["updateInfo"]["blueGreenInfo"]["greenInstanceGroupUrls"]
    assert gke.get()["instanceGroupUrls"] == [blue, green]
    sandbox.gke.block_drain(gke.id(), blocked=False)
    gke.finish(operation)
    assert gke.get()["instanceGroupUrls"] == [green]


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_clusters_are_listed_and_tell_the_way_to_kubernetes(sandbox, version):
    gke = Client(sandbox, version)
    sandbox.gke.put_cluster(endpoint="127.0.0.1:6443", certificate_authority="Q0E=", workload_identity=True)

    demo, regional = gke.clusters.list(parent=f"projects/{seeded.PROJECT}/locations/-").execute()["clusters"]

    assert (demo["endpoint"], demo["masterAuth"]["clusterCaCertificate"]) == ("127.0.0.1:6443", "Q0E=")
    assert regional["locations"] == seeded.REGIONAL_ZONES
    assert seeded.VERSION in gke.locations.getServerConfig(name=gke.location).execute()["validNodeVersions"]


def test_a_deleted_cluster_is_not_found_and_an_unknown_project_is_forbidden(gke, sandbox):
    sandbox.hold_next("create")
    operation = gke.create()

    sandbox.gke.delete_cluster()

    assert refusal(gke.get)["message"] == f"Not found: projects/{seeded.PROJECT}/zones/{seeded.ZONE}/clusters/demo."
    assert "error" in gke.poll(operation)
    assert refusal(Client(sandbox, cluster=gke.cluster.replace(seeded.PROJECT, "other")).get)["code"] == 403


@pytest.mark.parametrize("version", ["v1", "beta"])
def test_the_managers_hold_the_size(sandbox, version):
    gke = Client(sandbox, cluster=seeded.REGIONAL_CLUSTER_ID)
    gke.created(autoscaling={"enabled": True, "maxNodeCount": 3})
    sandbox.autoscale(gke.id(), 7)
    sandbox.gke.add_stale_manager(gke.id())
    managers = gke.compute(version).instanceGroupManagers()

    def get(url):
        project, zone, name = url.split("/")[-5::2]
        return managers.get(project=project, zone=zone, instanceGroupManager=name).execute()

    stale, *urls = gke.get()["instanceGroupUrls"]
    assert [get(url)["targetSize"] for url in urls] == [3, 2, 2]
    assert refusal(get, stale)["code"] == 404


def test_managers_are_filtered_and_paged(gke, sandbox):
    for index in range(300):
        sandbox.gke.put_pool({"name": f"pool-{index}"})
    sandbox.gke.put_pool({"name": "wide"}, seeded.REGIONAL_CLUSTER_ID)
    sandbox.gke.set_page_size(120)
    managers = gke.compute().instanceGroupManagers()

    def page_sizes(**arguments):
        return [len(page.get("items", [])) for page in pages(managers, zone=seeded.ZONE, **arguments)]

    assert page_sizes() == [120, 120, 61]
    assert page_sizes(filter="name eq gke-demo-.*") == [120, 120, 60]
    assert page_sizes(filter='name = "gke-regional-*"') == [1]
    assert page_sizes(filter="name eq gke") == [0]
    assert refusal(page_sizes, filter="nme = x")["code"] == 400
    [page] = pages(managers, "aggregatedList", filter="name:gke-regional-*")
    assert [len(scope.get("instanceGroupManagers", [])) for scope in page["items"].values()].count(1) == 3


def test_machine_types_are_listed_and_custom_ones_only_found(gke):
    types = gke.compute().machineTypes()

    def get(name):
        return types.get(project=seeded.PROJECT, zone=seeded.ZONE, machineType=name).execute()

    listed = {each["name"]: each for page in pages(types, zone=seeded.ZONE, maxResults=100) for each in page["items"]}
    assert listed["t2a-standard-4"]["architecture"] == "ARM64"
    assert listed["g2-standard-4"] == get("g2-standard-4")
    assert "n2-custom-6-8192" not in listed
    assert get("n2-custom-6-8192")["guestCpus"] == 6
    assert refusal(get, "e2-huge")["code"] == 404


def test_compute_throttles_with_a_403(gke, sandbox):
    sandbox.fault("throttled", times=2)

    error = refusal(list, pages(gke.compute().machineTypes(), zone=seeded.ZONE))

    assert (error["code"], error["errors"][0]["reason"]) == (403, "rateLimitExceeded")
    assert refusal(gke.get)["code"] == 429
