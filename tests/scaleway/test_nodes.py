"""The `nodes` output, and how few requests a read takes."""

import ipaddress
import json
from collections import Counter

from support.checks import assert_settled
from support.resource import Resource
from support.values import UNKNOWN, Secret, has_secret


def nodes(resource):
    return resource.outputs["scaleway"]["nodes"]


def calls(sandbox):
    return Counter(request.operation for request in sandbox.requests())


def test_each_node_has_its_public_and_private_addresses(resource, sandbox, cloud):
    cloud.create_outside(sandbox, "neighbour")

    resource.up(cloud.inputs(desiredSize=3))

    assert [node["name"] for node in nodes(resource)] == sandbox.group(resource.id).nodes
    addresses = [[node["publicIp"], *(ip["address"] for ip in node["privateIps"])] for node in nodes(resource)]
    assert [[ipaddress.ip_address(text).version for text in each] for each in addresses] == [[4, 4, 6]] * 3
    assert len({text for each in addresses for text in each}) == 9


def test_new_nodes_are_open_in_the_preview_and_have_addresses_after_the_run(resource, cloud):
    block = {"publicIpDisabled": True}
    resource.up(cloud.inputs(block=block))

    assert resource.preview(cloud.inputs(block=block, desiredSize=3)).outputs["scaleway"]["nodes"] is UNKNOWN
    resource.up(cloud.inputs(block=block, desiredSize=3))

    assert [(len(node["privateIps"]), "publicIp" in node) for node in nodes(resource)] == [(2, False)] * 3


def test_the_nodes_of_a_pool_with_a_secret_name_are_secret(resource, cloud):
    resource.up(cloud.inputs(name=Secret("tenant")))

    assert has_secret(nodes(resource))


def test_without_permission_for_ipam_the_nodes_have_no_private_addresses(resource, sandbox, cloud):
    sandbox.fault("forbidden", "ListIPs", times=None)
    resource.up(cloud.inputs())
    sandbox.clear_log()

    resource.up(cloud.inputs(desiredSize=3))

    assert [set(node) for node in nodes(resource)] == [{"id", "name", "status", "publicIp"}] * 3
    assert calls(sandbox)["ListIPs"] == 1
    assert_settled(resource, cloud.inputs(desiredSize=3))


def test_a_refresh_of_a_whole_cluster_takes_four_requests(engine, sandbox, cloud):
    resources = [Resource(engine, f"workers-{number}") for number in range(10)]
    engine.together(*(lambda each=each: each.up(cloud.inputs(desiredSize=4)) for each in resources))
    sandbox.clear_log()

    engine.together(*(each.refresh for each in resources))

    assert calls(sandbox) == {"ListPools": 1, "ListNodes": 1, "GetCluster": 1, "ListIPs": 1}


def test_a_poll_of_a_busy_pool_is_one_listing(resource, engine, sandbox, cloud):
    sandbox.scaleway.put_cluster(status="ready")
    sandbox.hold_next("create")

    with engine.when(lambda: calls(sandbox)["ListPools"] > 4, sandbox.release):
        resource.up(cloud.inputs())

    others = {"GetCluster": 2, "ListServersTypes": 1, "CreatePool": 1, "ListNodes": 2, "ListIPs": 1}
    assert {name: count for name, count in calls(sandbox).items() if name != "ListPools"} == others


def test_every_list_is_followed_to_its_last_page(resource, sandbox, cloud):
    for name in "abc":
        cloud.create_outside(sandbox, name)
    sandbox.scaleway.set_page_size(2)

    resource.up(cloud.inputs(desiredSize=3))

    assert [len(node["privateIps"]) for node in nodes(resource)] == [2, 2, 2]
    assert "GetPool" not in calls(sandbox)


def test_a_pool_that_a_listing_misses_is_not_gone(resource, sandbox, cloud):
    resource.up(cloud.inputs())
    sandbox.respond("ListPools", 200, json.dumps({"total_count": 0, "pools": []}), times=None)

    assert resource.refresh().operation == "same"
