"""A whole cluster goes from `discover` to an empty preview, in each language, and the cloud is only read."""

import shutil
import subprocess

import pytest

from adopt.fleet import CLUSTERS, create_fleet
from support import paths
from support.stack import Stack

PROGRAM_GENERATOR = paths.TOOLS / "bin" / "generate-program"
RUNTIMES = {"typescript": ("nodejs", "index.ts"), "python": ("python", "__main__.py")}


def output_of(stack: Stack, *command: object) -> str:
    return subprocess.check_output(command, cwd=stack.directory, env=stack.environment, text=True)


def set_project(stack: Stack, runtime: str, rest: str = "") -> None:
    (stack.directory / "Pulumi.yaml").write_text(f"name: yaml\nruntime: {runtime}\n{rest}")


def assert_empty_preview(stack: Stack, groups: int) -> None:
    assert list(stack.preview("--expect-no-changes").operations.values()) == ["same"] * groups


@pytest.mark.parametrize("language", ["yaml"])
def test_thirty_groups_are_imported_with_no_change(stack, sandbox, cloud):
    groups = create_fleet(sandbox, cloud)
    set_project(stack, "yaml")

    output_of(stack, paths.PLUGIN, "discover", CLUSTERS[cloud.name], "--out", "import.json")
    imported = stack.run("import", "--yes", "--skip-preview", "--file", "import.json", "--out", "generated.yaml")

    assert sorted(resource["id"] for resource in stack.resources()) == sorted(group.id for group in groups)
    assert "fail to validate" not in imported.output
    set_project(stack, "yaml", (stack.directory / "generated.yaml").read_text())
    assert_empty_preview(stack, len(groups))

    # The same stack, under each SDK in turn. Pulumi checks the TypeScript's types, strictly, as it runs it.
    stack.run("stack", "export", "--show-secrets", "--file", "export.json")
    shutil.copy(paths.EXAMPLES / "eks-typescript" / "tsconfig.json", stack.directory)
    (stack.directory / "node_modules").symlink_to(paths.NODE_MODULES)
    for sdk, (runtime, file) in RUNTIMES.items():
        program = output_of(stack, PROGRAM_GENERATOR, sdk, paths.SCHEMA, "import.json", "export.json")
        (stack.directory / file).write_text(program)
        set_project(stack, runtime)
        assert_empty_preview(stack, len(groups))

    assert sandbox.writes() == []
    assert sandbox.groups() == groups


@pytest.mark.clouds("eks")
@pytest.mark.parametrize("language", ["yaml"])
def test_names_that_would_make_one_variable_are_imported_under_their_own(stack, sandbox, cloud):
    names = ["1st", "a-b", "a_b"]
    for name in names:
        cloud.create_outside(sandbox, name)
    set_project(stack, "yaml")

    output_of(stack, paths.PLUGIN, "discover", CLUSTERS[cloud.name])
    stack.run("import", "--yes", "--skip-preview", "--file", "import.json", "--out", "generated.yaml")

    assert sorted(resource["urn"].rpartition("::")[2] for resource in stack.resources()) == names
    set_project(stack, "yaml", (stack.directory / "generated.yaml").read_text())
    assert_empty_preview(stack, len(names))
