"""An EKS group of an earlier version has tags and a disk size, and neither gives it a launch template."""

import json
from pathlib import Path

from support.clouds.eks import Eks
from support.stack import Stack

FOLDER = Path(__file__).parent / "eks-0.1.0"


def test_neither_an_update_nor_a_successor_gets_a_template(sandbox, environment):
    text = (FOLDER / "state.json").read_text()
    old = json.loads(text)["deployment"]["resources"][-2]
    request = {"diskSize": 60, "tags": {"team": "shop"}, "capacityType": "SPOT"}
    group = Eks().create_outside(sandbox, old["outputs"]["name"], **request)
    stack = Stack(FOLDER, "yaml", environment)
    (stack.directory / "state.json").write_text(text.replace(old["id"], group.id))
    stack.run("stack", "import", "--file", "state.json")
    program = stack.directory / "Pulumi.yaml"

    for before, after, operation in [
        ("team: shop", "team: web", "update"),
        ("diskSizeGb: 60", "diskSizeGb: 70", "replace"),
    ]:
        program.write_text(program.read_text().replace(before, after))
        assert stack.up("--target", old["urn"]).operations["workers"] == operation

    assert (sandbox.group().raw["diskSize"], sandbox.group().tags) == (70, {"team": "web"})
    assert [request.operation for request in sandbox.requests() if "LaunchTemplate" in request.operation] == []
