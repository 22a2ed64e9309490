"""examples/eks-production-*, as they are."""

from eks import templates
from support import paths
from support import sandbox_eks as seeded
from support.stack import Stack


def test_it_creates_three_groups_that_need_no_second_up(language, environment, sandbox, ec2):
    stack = Stack(paths.EXAMPLES / f"eks-production-{language}", language, environment)
    stack.run("config", "set", "cluster", seeded.CLUSTER_ARN)

    stack.up()

    system, spot, gpu = map(sandbox.group, stack.exports()["names"])
    assert system.raw["nodeRole"].endswith(stack.exports()["systemRole"])
    assert (spot.raw["capacityType"], gpu.size, gpu.raw["amiType"]) == ("SPOT", 0, "AL2023_x86_64_NVIDIA")
    for group in (system, spot, gpu):
        data = templates.data_of(ec2, group.raw)
        assert all(disk["Encrypted"] for disk in templates.disks(data).values())
        assert templates.instance_tags(data)["instance"] == {"environment": "production"}
    assert len(sandbox.requests("CreateOrUpdateTags")) == 1
    assert stack.preview().operations == dict.fromkeys(("system", "spot", "gpu"), "same")
