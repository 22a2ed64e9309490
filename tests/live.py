"""`make live INPUTS=<json file>`: one node group's whole life in your own cloud account, through the real CLI.

This is the one program here that keeps your environment, and so your credentials. Its state is in a temporary folder.
"""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from support import paths

TYPE = "nodegroup:index:NodeGroup"
LABEL = "nodegroup-live-test"
# The run chooses the names, and must be able to replace and delete what it makes.
RESERVED_INPUTS = ("name", "namePrefix", "deletionPolicy")
AT_ONCE = ("--yes", "--skip-preview")


class Failed(Exception):
    """A command failed, or the outputs are not what they should be."""


class Project:
    """A YAML project with one stack. Nothing of the user's own Pulumi is used: no backend, login or plugin."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder / name
        self.folder.mkdir()
        self.settings = {
            "PULUMI_HOME": str(folder / "pulumi"),
            "PULUMI_BACKEND_URL": folder.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE_FILE": str(folder / "passphrase"),
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
        }
        plugins = json.dumps({"providers": [{"name": "nodegroup", "path": str(paths.PLUGIN.parent)}]})
        self.header = f"name: {name}\nruntime: yaml\nplugins: {plugins}\n"
        self.write("")
        self.run("stack", "init", "live", quiet=True)

    def write(self, program: str) -> None:
        (self.folder / "Pulumi.yaml").write_text(self.header + program)

    def declare(self, inputs: dict[str, Any]) -> None:
        resources = json.dumps({"workers": {"type": TYPE, "properties": inputs}}, ensure_ascii=False)
        self.write(f"resources: {resources.replace('$', '$$')}\n")

    def attempt(self, *arguments: str, quiet: bool = False) -> subprocess.CompletedProcess[str]:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PULUMI_")}
        # Last, so that a credential helper still finds the user's own programs.
        environment["PATH"] += os.pathsep + str(paths.TOOLS / "bin")
        command = [paths.PULUMI, "--non-interactive", *arguments]
        options = {"cwd": self.folder, "env": environment | self.settings, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, capture_output=quiet, text=True, **options)

    def run(self, *arguments: str, quiet: bool = False) -> str:
        result = self.attempt(*arguments, quiet=quiet)
        expect(result.returncode == 0, f"`pulumi {' '.join(arguments)}` to succeed\n{result.stderr or ''}")
        return result.stdout

    def group(self) -> dict[str, Any]:
        """The id and outputs of the stack's one group."""
        resources = json.loads(self.run("stack", "export", quiet=True))["deployment"]["resources"]
        groups = [each["outputs"] | {"id": each["id"]} for each in resources if each["type"] == TYPE]
        expect(len(groups) == 1, f"one group in the stack, not {len(groups)}")
        return groups[0]

    def expect_gone(self, id: str) -> None:
        result = self.attempt("import", TYPE, "gone", id, "--preview-only", quiet=True)
        output = result.stdout + result.stderr
        expect(result.returncode != 0 and "does not exist" in output, f"{id} to be gone\n{output}")


def expect(holds: bool, what: str) -> None:
    if not holds:
        raise Failed(f"expected {what}")


def announce(step: str) -> None:
    print(f"\n=== {step}\n", flush=True)


def run_lifecycle(owner: Project, importer: Project, inputs: dict[str, Any]) -> None:
    announce("Create")
    owner.run("up", *AT_ONCE)
    created = owner.group()
    expect(created["status"] == "ACTIVE", f"an active group, not {created['status']}")

    announce("A second up does nothing")
    owner.run("up", "--yes", "--expect-no-changes")

    announce("Nor does one after a refresh")
    owner.run("refresh", *AT_ONCE)
    owner.run("preview", "--expect-no-changes")

    announce("Add a label, in place")
    inputs = inputs | {"labels": (inputs.get("labels") or {}) | {LABEL: "updated"}}
    owner.declare(inputs)
    owner.run("up", *AT_ONCE)
    updated = owner.group()
    expect(updated["id"] == created["id"], "the same group")
    expect(updated.get("labels", {}).get(LABEL) == "updated", "the new label")

    announce("Replace")
    owner.declare(inputs | {"namePrefix": "live2"})
    owner.run("up", *AT_ONCE)
    successor = owner.group()
    expect(successor["id"] != created["id"] and successor["status"] == "ACTIVE", "a new, active group")
    importer.expect_gone(created["id"])

    announce("Import into a second stack")
    importer.run("import", TYPE, "workers", successor["id"], *AT_ONCE, "--out", "generated.yaml")
    importer.write((importer.folder / "generated.yaml").read_text())
    importer.run("preview", "--expect-no-changes")
    expect(importer.group().get("labels") == successor["labels"], "the import to read the same labels")

    announce("Destroy")
    owner.run("destroy", *AT_ONCE)
    owner.expect_gone(successor["id"])


def confirmed(owner: Project) -> bool:
    announce("Preview. It only reads, and names the account")
    owner.run("preview")
    print("\nThis creates real machines, which cost money: that group, and for a while a second one like it.")
    print("The cluster may schedule pods on them, which are evicted when the groups are deleted.")
    print('Type "yes" to go on: ', end="", flush=True)
    return sys.stdin.readline().strip() == "yes"


def read_inputs() -> dict[str, Any]:
    parser = argparse.ArgumentParser(usage="make live INPUTS=<json file>", description=__doc__)
    parser.add_argument("INPUTS", type=Path, help="a JSON object with the inputs of a NodeGroup")
    file = parser.parse_args().INPUTS
    try:
        inputs = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {file}: {error}")
    if not isinstance(inputs, dict):
        parser.error(f"{file} must hold a JSON object")
    if reserved := [key for key in RESERVED_INPUTS if key in inputs]:
        parser.error(f"take {' and '.join(reserved)} out of {file}: the run names and deletes its own groups")
    # Short and without a hyphen, as AKS demands.
    return inputs | {"namePrefix": "live1"}


def clean_up(owner: Project) -> None:
    """Destroy what a failed run made. If that fails too, leave with the state still on disk."""
    settings = " ".join(f"{name}='{value}'" for name, value in owner.settings.items())
    announce("Clean up")
    print(f"If this does not finish, run:\n{settings} '{paths.PULUMI}' --cwd '{owner.folder}' destroy\n", flush=True)
    if owner.attempt("destroy", *AT_ONCE).returncode:
        sys.exit("The clean-up failed, and machines may still be running. Run the command above.")


def main() -> None:
    inputs = read_inputs()
    folder = Path(tempfile.mkdtemp(prefix="nodegroup-live-"))
    (folder / "passphrase").write_text(secrets.token_hex())
    owner, importer = Project(folder, "owner"), Project(folder, "importer")
    owner.declare(inputs)
    started, failure = False, None
    try:
        started = confirmed(owner)
        if started:
            run_lifecycle(owner, importer, inputs)
        else:
            failure = "Nothing was created."
    except (Failed, KeyboardInterrupt) as error:
        failure = f"The run stopped: {str(error) or 'interrupted'}"
        if started:
            clean_up(owner)
    shutil.rmtree(folder)
    if failure:
        sys.exit(failure)
    print("\nEvery step passed, and both groups are gone.")


if __name__ == "__main__":
    main()
