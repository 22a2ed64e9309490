"""`make test-install`: the README's own commands install the provider into a new project, outside the checkout.

They need the package registries and a release build, so `make test` does not collect this file.
"""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from install.readme import WAYS, install_commands
from support import paths
from support.cli import start_cli
from support.stack import UP

DIST = paths.ROOT / "dist"
PROGRAM_FILES = {"typescript": ("Pulumi.yaml", "index.ts", "tsconfig.json"), "python": ("Pulumi.yaml", "__main__.py")}


class Project:
    """What `pulumi new` leaves, with the program of an example. It knows nothing of the provider yet."""

    def __init__(self, folder: Path, language: str, cleared: dict[str, str], registry: dict[str, str]) -> None:
        self.folder = folder / "project"
        self.folder.mkdir()
        for name in PROGRAM_FILES[language]:
            shutil.copy(paths.EXAMPLES / f"eks-{language}" / name, self.folder)

        # The tools' own virtualenv has the SDK already, so it stays off the path.
        tools = [each for each in paths.SEARCH_PATH if each.parent.name != "venv"]
        own = [str(each) for each in (self.folder / "venv" / "bin", folder / "cargo" / "bin", *tools)]
        self.offline = cleared | {"PATH": os.pathsep.join([*own, os.defpath])}
        self.online = {name: value for name, value in cleared.items() if not name.endswith("_PROXY")} | registry
        self.online |= {"PATH": os.pathsep.join([*own, registry["PATH"]]), "CARGO_INSTALL_ROOT": str(folder / "cargo")}

        if language == "python":
            self.shell(shlex.join([sys.executable, "-m", "venv", "venv"]))
        else:
            pinned = json.loads((paths.NODE_MODULES.parent / "package.json").read_text())["devDependencies"]
            needed = {name: pinned[name] for name in ("@pulumi/pulumi", "@types/node", "typescript")}
            manifest = {"name": "project", "main": "index.ts", "dependencies": needed}
            (self.folder / "package.json").write_text(json.dumps(manifest))

    def shell(self, command: str) -> None:
        print("$", command)
        environment = self.offline if command.startswith("pulumi ") else self.online
        subprocess.run(["bash", "-c", command], cwd=self.folder, env=environment, stdin=subprocess.DEVNULL, check=True)

    def pulumi(self, *arguments: str) -> dict[str, str]:
        with start_cli(self.folder, self.offline, *arguments) as command:
            outcome = command.wait()
        assert outcome.succeeded, outcome.output
        return outcome.operations


def platform() -> str:
    """Pulumi's name for this one, which is Go's."""
    return f"{sys.platform}-{'amd64' if os.uname().machine == 'x86_64' else 'arm64'}"


@pytest.mark.clouds("eks")
@pytest.mark.parametrize("way", WAYS)
def test_a_new_project_installs_the_provider_and_runs_up(
    way, language, tmp_path, environment, registry_environment, cargo_flags, sandbox, cloud
):
    project = Project(tmp_path, language, environment, registry_environment)
    typed = {
        "<folder>": shlex.quote(str(shutil.copytree(DIST, tmp_path / "downloads"))),
        "<platform>": platform(),
        "<repository URL>": paths.ROOT.as_uri(),
        "cargo install": shlex.join(["cargo", "install", *cargo_flags]),
    }

    for command in install_commands(way, language):
        for written, value in typed.items():
            command = command.replace(written, value)
        project.shell(command)

    project.pulumi("stack", "init", "dev")
    project.pulumi("config", "set", "cluster", cloud.example_config["cluster"])
    assert project.pulumi(*UP) == {"workers": "create"}
    assert cloud.own_labels(sandbox.group()) == {"tier": "web"}
    assert project.pulumi("preview") == {"workers": "same"}


def test_dist_holds_one_version_and_its_checksums():
    listed = dict(reversed(line.split()) for line in (DIST / "SHA256SUMS").read_text().splitlines())

    assert set(listed) == {
        f"pulumi-resource-nodegroup-v{paths.VERSION}-{platform()}.tar.gz",
        f"pulumi-nodegroup-{paths.VERSION}.tgz",
        f"pulumi_nodegroup-{paths.VERSION}-py3-none-any.whl",
    }
    assert listed == {name: hashlib.sha256((DIST / name).read_bytes()).hexdigest() for name in listed}
