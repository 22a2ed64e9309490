"""Importing by each form of an id writes nothing to the cloud and leaves an empty preview."""

import json

import pytest

from support.plugin import TYPE
from support.program import Declared, Program


@pytest.fixture
def imports(sandbox, cloud):
    """For each form of id, a resource name, a group made outside Pulumi, and its id in that form."""
    groups = [cloud.create_outside(sandbox, "theirs0")]
    forms = range(len(cloud.import_ids(groups[0])))
    groups += [cloud.create_outside(sandbox, f"theirs{form}") for form in forms[1:]]
    sandbox.clear_log()
    return [(f"form{form}", groups[form], cloud.import_ids(groups[form])[form]) for form in forms]


def test_the_import_option(stack, sandbox, cloud, imports):
    stack.write(Program({name: Declared(cloud.inputs(), {"import": id}) for name, _, id in imports}))

    assert stack.up().operations == {name: "import" for name, _, _ in imports}

    assert {name: export["id"] for name, export in stack.exports().items()} == {
        name: group.id for name, group, _ in imports
    }
    assert stack.preview().operations == {name: "same" for name, _, _ in imports}
    assert sandbox.writes() == []


@pytest.mark.parametrize("language", ["yaml"])
def test_the_program_that_pulumi_import_generates(stack, sandbox, imports):
    project = stack.directory / "Pulumi.yaml"
    header = "name: yaml\nruntime: yaml\n"
    project.write_text(header)
    resources = [{"type": TYPE, "name": name, "id": id} for name, _, id in imports]
    (stack.directory / "imports.json").write_text(json.dumps({"resources": resources}))

    stack.run("import", "--yes", "--skip-preview", "--file", "imports.json", "--out", "generated.yaml")
    generated = (stack.directory / "generated.yaml").read_text()
    project.write_text(header + generated)

    assert {resource["id"] for resource in stack.resources()} == {group.id for _, group, _ in imports}
    assert stack.preview("--expect-no-changes").operations == {name: "same" for name, _, _ in imports}
    assert "theirs" not in generated, "a fixed name would stand in the way of a replacement"
    assert sandbox.writes() == []


@pytest.mark.parametrize("language", ["yaml"])
def test_a_group_that_is_gone_cannot_be_imported(stack, sandbox, cloud):
    group = cloud.create_outside(sandbox, "theirs")
    sandbox.delete_group(group.id)

    outcome = stack.run("import", TYPE, "workers", group.id, "--yes", "--skip-preview", fails=True)

    assert "does not exist" in outcome.output
    assert stack.resources() == []
