"""The protocol's List, which `pulumi do` calls."""

from pulumi.runtime.proto import provider_pb2 as proto

from support import sandbox_eks as seeded
from support.clouds.eks import Eks
from support.plugin import TYPE
from support.values import UNKNOWN, encode


def listed(plugin, cluster=seeded.CLUSTER_ARN, **paging):
    return list(plugin.call("List", proto.ListRequest(token=TYPE, query=encode({"cluster": cluster}), **paging)))


def test_pages_give_every_import_id_once_and_stop_at_the_limit(plugin, sandbox):
    sandbox.set_durations(create=0)
    groups = [Eks().create_outside(sandbox, name) for name in "abcd"]

    *first, more = listed(plugin, page_size=2, limit=3)
    rest = listed(plugin, page_size=2, limit=3, continuation_token=more.continuation.continuation_token)

    assert [(item.result.id, item.result.name) for item in first + rest] == [(g.id, g.name) for g in groups[:3]]
    assert [item.result.id for item in listed(plugin)] == [group.id for group in groups]


def test_an_unknown_cluster_calls_no_cloud(plugin, sandbox):
    assert [item.WhichOneof("response") for item in listed(plugin, UNKNOWN)] == ["computed"]
    assert sandbox.requests() == []
