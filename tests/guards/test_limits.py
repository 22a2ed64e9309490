"""The limits that docs/behaviour.md states, each from both sides."""

import json

import pytest
from pulumi.runtime.proto import provider_pb2 as proto

from guards.identities import IN_VARIABLES
from guards.servers import Answer, forward
from support.checks import assert_mentions
from support.plugin import URN, RpcError
from support.values import Secret

MIB = 1 << 20


@pytest.mark.clouds("eks")
def test_a_request_may_have_16_mib(plugin, cloud):
    assert plugin.check(cloud.inputs(drain={"kubeconfig": "a" * (16 * MIB - 1000)})).failures == []

    with pytest.raises(RpcError, match="over the limit of 16 MiB"):
        plugin.check(cloud.inputs(drain={"kubeconfig": "a" * 16 * MIB}))
    assert plugin.check(cloud.inputs()).failures == []


def test_a_request_may_be_33_objects_deep(plugin):
    def nested(depth):
        request = proto.CheckRequest(urn=URN)
        inner = request.news
        for _ in range(depth - 1):
            inner = inner.fields["labels"].struct_value
        inner["last"] = "text"
        return request

    assert plugin.call("Check", nested(33)).failures
    with pytest.raises(RpcError, match="deeper than the limit of 33"):
        plugin.call("Check", nested(34))


@pytest.mark.clouds("eks")
def test_thousands_of_faulty_secrets_are_each_named_and_none_is_shown(plugin, cloud):
    taints = [{"key": "a", "effect": Secret(f"canary-{number}")} for number in range(3000)]

    failures = plugin.check(cloud.inputs(taints=taints)).failures

    assert len(failures) == len(taints)
    assert "canary" not in str(failures)


@pytest.mark.clouds("eks", "gke", "scaleway")
def test_a_list_without_an_end_is_refused_and_its_link_is_not_followed(resource, sandbox, cloud, bystander):
    group = cloud.create_outside(sandbox, "workers")
    operation, page = {
        "eks": ("ListNodegroups", {"nodegroups": [], "nextToken": bystander.url}),
        "gke": ("ListInstanceGroupManagers", {"nextPageToken": bystander.url}),
        "scaleway": ("ListPools", {"pools": [group.raw]}),
    }[cloud.name]
    sandbox.respond(operation, 200, json.dumps(page), times=None)

    reason = "1000 pages" if cloud.name == "scaleway" else "repeats a page"
    assert_mentions(resource.up(cloud.inputs(), fails=True).problems, reason)
    assert bystander.asked == []


def test_an_answer_over_32_mib_is_refused_at_once(resource, cloud, front, sign_in):
    sign_in(IN_VARIABLES[cloud.name], front)
    front.answer = lambda asked: Answer(200, b" " * (32 * MIB + 1))

    assert_mentions(resource.up(cloud.inputs(), fails=True).problems, "32 MiB", front.url)
    assert len(front.asked) == 1


@pytest.mark.clouds("scaleway")
def test_an_answer_of_32_mib_is_read(resource, sandbox, cloud, front, sign_in):
    def pad_the_first(asked):
        real = forward(sandbox.url, asked)
        return Answer(real.status, real.body.ljust(32 * MIB), real.headers) if asked is front.asked[0] else real

    sign_in(IN_VARIABLES[cloud.name], front)
    front.answer = pad_the_first

    assert resource.preview(cloud.inputs()).operation == "create"


def test_a_size_may_be_100000(plugin, cloud):
    def complaints(size):
        return [str(each) for each in plugin.check(cloud.inputs(maxSize=size)).failures if "100000" in str(each)]

    assert complaints(100_000) == []
    assert complaints(100_001) == ["maxSize: must be a whole number from 0 to 100000, not the number 100001"]
