"""A cloud that does not tell the live size, and whose writes carry the size last written."""

import pytest

from drain.stage import THREE_NODES
from support.clouds.eks import Eks


@pytest.mark.clouds(where=lambda cloud: not cloud.tells_live_size)
def test_moving_a_bound_keeps_the_nodes_that_the_autoscaler_added(resource, sandbox, cluster, cloud):
    resource.up(cloud.inputs(**THREE_NODES))
    sandbox.autoscale(resource.id, 6)
    cluster.wait_for_nodes()
    nodes = sandbox.group().nodes
    raised = cloud.inputs(**THREE_NODES | {"maxSize": 12})

    run = resource.up(raised)

    assert (sandbox.group().nodes, sandbox.group().max, run.warnings) == (nodes, 12, "")
    assert resource.preview(raised).operation == "same"


@pytest.mark.clouds(where=lambda cloud: not cloud.tells_live_size)
@pytest.mark.parametrize("way", ["DELETE_FIRST", "to another cloud"])
def test_a_successor_starts_with_the_nodes_that_the_autoscaler_added(resource, sandbox, cluster, cloud, way):
    resource.up(cloud.inputs(**THREE_NODES))
    sandbox.autoscale(resource.id, 6)
    cluster.wait_for_nodes()
    deleting_first = cloud.inputs(**THREE_NODES, **cloud.replacement, replaceStrategy="DELETE_FIRST")

    resource.up(deleting_first if way == "DELETE_FIRST" else Eks().inputs(**THREE_NODES))

    assert sandbox.group().size == 6


@pytest.mark.clouds(where=lambda cloud: not cloud.tells_live_size)
def test_a_fixed_group_with_more_nodes_than_its_size_is_not_written_to_before_its_drain(
    resource, sandbox, cluster, cloud
):
    resource.up(cloud.inputs(minSize=1, desiredSize=2, maxSize=6, autoscaling=False))
    sandbox.autoscale(resource.id, 4)
    cloud.create_outside(sandbox, "other")
    cluster.wait_for_nodes()

    resource.destroy()

    assert sandbox.requests(cloud.calls.update) == []
    assert sandbox.group().name == "other"
