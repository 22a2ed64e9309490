"""The programs in examples/, as they are."""

import pytest

from support import paths
from support.stack import Stack


def test_the_example_creates_a_group_that_needs_no_second_up(language, environment, sandbox, cloud):
    stack = Stack(paths.EXAMPLES / f"{cloud.name}-{language}", language, environment)
    stack.run("config", "set-all", *(f"--plaintext={key}={value}" for key, value in cloud.example_config.items()))

    stack.up()

    group = sandbox.group()
    assert stack.exports()["name"] == group.name
    assert cloud.own_labels(group) == {"tier": "web"}
    assert stack.preview().operations == {"workers": "same"}


@pytest.mark.clouds("eks")
def test_the_yaml_example_needs_only_the_plugin(environment, sandbox, cloud):
    stack = Stack(paths.EXAMPLES / "eks-yaml", "yaml", environment)
    stack.run("config", "set", "cluster", cloud.example_config["cluster"])

    stack.up()

    group = sandbox.group()
    assert stack.exports() == {"name": group.name, "size": group.size}
    assert cloud.own_labels(group) == {"tier": "web"}
    assert stack.preview().operations == {"workers": "same"}
