import pytest

from support import paths
from support.stack import Stack


@pytest.mark.clouds("eks")
def test_the_yaml_example_needs_only_the_plugin(environment, sandbox, cloud):
    stack = Stack(paths.EXAMPLES / "eks-yaml", "yaml", environment)
    stack.run("config", "set", "cluster", cloud.example_config["cluster"])

    stack.up()

    group = sandbox.group()
    assert stack.exports() == {"name": group.name, "size": group.size}
    assert cloud.own_labels(group) == {"tier": "web"}
    assert stack.preview().operations == {"workers": "same"}
