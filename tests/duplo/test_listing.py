"""One listing serves all the groups of a workspace."""

import pytest

from support.checks import assert_settled
from support.resource import Resource


@pytest.mark.parametrize("first_page", [0, 1])
def test_every_page_is_followed_from_either_first_number(resource, sandbox, cloud, first_page):
    sandbox.duplo.set_habits(largest_page=2, first_page=first_page)
    sandbox.set_durations(create=0)
    oldest, *_ = [cloud.create_outside(sandbox, f"theirs-{number}") for number in range(5)]
    sandbox.clear_log()

    resource.import_(oldest.id)

    assert [request.operation for request in sandbox.requests()] == ["ListRecords"] * 3


def test_thirty_groups_share_their_reads(engine, sandbox, cloud):
    resources = [Resource(engine, f"workers-{number}") for number in range(30)]

    engine.together(*(lambda each=each: each.up(cloud.inputs()) for each in resources))
    assert len(sandbox.requests("GetResourceGroup")) == 1
    assert len(sandbox.requests("ListRecords")) < len(resources)
    assert sandbox.requests("GetRecord") == []

    sandbox.clear_log()
    engine.together(*(each.refresh for each in resources))
    assert [request.operation for request in sandbox.requests()] == ["ListRecords"]


def test_a_neighbour_that_cannot_be_read_harms_no_other_group(resource, sandbox, cloud):
    odd = cloud.create_outside(sandbox, "odd")
    sandbox.duplo.set_fields(odd.id, spec=odd.raw["spec"] | {"capacityType": "RESERVED"})

    resource.up(cloud.inputs())

    assert_settled(resource, cloud.inputs())
