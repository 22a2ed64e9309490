"""examples/gke-pools-typescript, through the real CLI."""

from support import paths
from support import sandbox_gke as seeded
from support.stack import Stack


def test_a_map_of_pools_has_an_empty_preview_after_autoscaling_and_a_refresh(environment, sandbox):
    source = paths.EXAMPLES / "gke-pools-typescript"
    assert "ignoreChanges" not in (source / "index.ts").read_text()
    stack = Stack(source, "typescript", environment)
    stack.run("config", "set", "cluster", seeded.REGIONAL_CLUSTER_ID)

    stack.up()

    pools = {key: sandbox.group(name) for key, name in stack.exports()["names"].items()}
    assert {key: len(pool.nodes) for key, pool in pools.items()} == {"system": 3, "web": 3, "inference": 0}
    assert {key for key, pool in pools.items() if pool.raw.get("autoscaling", {}).get("enabled")} == {
        "web",
        "inference",
    }
    assert pools["inference"].raw["config"]["accelerators"][0]["gpuSharingConfig"]["maxSharedClientsPerGpu"] == "4"

    sandbox.autoscale(pools["web"].id, 11)
    sandbox.autoscale(pools["inference"].id, 2)
    stack.refresh()

    assert stack.preview("--expect-no-changes").operations == dict.fromkeys(pools, "same")
