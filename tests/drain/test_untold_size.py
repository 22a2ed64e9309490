"""A cloud that does not tell the live size, and whose writes carry the size last written."""

import pytest

from drain.stage import THREE_NODES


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
