"""A stack of the real Pulumi CLI, with a file backend in the test's own HOME."""

import json
import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

from support import paths
from support.cli import Outcome, RunningCommand, start_cli
from support.plugin import TYPE
from support.program import Declared, Program
from support.values import Properties, rewrite, without_none

PROGRAMS = Path(__file__).with_name("programs")
SDK_LANGUAGES = ("typescript", "python")
UP = ("up", "--yes", "--skip-preview")


class Stack:
    """Each command returns an Outcome, and asserts that it succeeded or, with `fails=True`, that it did not."""

    def __init__(self, source: Path, language: str, environment: dict[str, str]) -> None:
        """A new stack of a copy of the project in `source`."""
        self.language = language
        self.environment = environment
        self.directory = Path(environment["HOME"]) / f"{source.name}-project"
        shutil.copytree(source, self.directory, ignore=shutil.ignore_patterns("node_modules", "venv", "Pulumi.*.yaml"))
        if language == "typescript":
            (self.directory / "node_modules").symlink_to(paths.NODE_MODULES)
            # Checking types would add seconds to each command. `make lint` does it once for the examples.
            environment["PULUMI_NODEJS_TRANSPILE_ONLY"] = "true"
        _link_plugin(Path(environment["PULUMI_HOME"]))
        self.run("stack", "init", "test")

    @classmethod
    def of_language(cls, language: str, environment: dict[str, str]) -> Self:
        """A stack whose program is whatever `write` or `declare` was last given."""
        stack = cls(PROGRAMS / language, language, environment)
        stack.write(Program())
        return stack

    def write(self, program: Program) -> None:
        if self.language == "yaml":
            project = {"name": "yaml", "runtime": "yaml", **program.for_yaml()}
            (self.directory / "Pulumi.yaml").write_text(json.dumps(project, indent=2))
        else:
            (self.directory / "program.json").write_text(json.dumps(program.for_sdks()))
            shutil.copy(paths.SCHEMA, self.directory)

    def declare(self, inputs: Properties, options: Mapping[str, Any] | None = None) -> None:
        """Make the program one group, named workers."""
        self.write(Program({"workers": Declared(inputs, options or {})}))

    def start(self, *arguments: str) -> AbstractContextManager[RunningCommand]:
        return start_cli(self.directory, self.environment, *arguments)

    def run(self, *arguments: str, fails: bool = False) -> Outcome:
        with self.start(*arguments) as command:
            outcome = command.wait()
        assert outcome.succeeded != fails, f"pulumi {' '.join(arguments)}\n{outcome.output}"
        return outcome

    def preview(self, *flags: str, fails: bool = False) -> Outcome:
        return self.run("preview", *flags, fails=fails)

    def up(self, *flags: str, fails: bool = False) -> Outcome:
        return self.run(*UP, *flags, fails=fails)

    def refresh(self, *flags: str, fails: bool = False) -> Outcome:
        return self.run("refresh", "--yes", "--skip-preview", *flags, fails=fails)

    def destroy(self, *flags: str, fails: bool = False) -> Outcome:
        return self.run("destroy", "--yes", "--skip-preview", *flags, fails=fails)

    def state_text(self) -> str:
        """The state file as it lies in the backend, secrets encrypted."""
        (file,) = Path(self.environment["HOME"]).glob(".pulumi/stacks/*/test.json")
        return file.read_text()

    def resources(self, type: str = TYPE) -> list[dict[str, Any]]:
        """The entries of one type in state."""
        latest = json.loads(self.state_text())["checkpoint"].get("latest", {})
        return [resource for resource in latest.get("resources", []) if resource["type"] == type]

    def exports(self) -> dict[str, Any]:
        """The stack's outputs, without the nulls that Python exports where the other languages export nothing."""
        outputs = self.resources("pulumi:pulumi:Stack")[0].get("outputs", {})
        return rewrite(outputs, lambda node: without_none(node) if isinstance(node, dict) else node)


def _link_plugin(pulumi_home: Path) -> None:
    folder = pulumi_home / "plugins" / f"resource-nodegroup-v{paths.VERSION}"
    folder.mkdir(parents=True)
    (folder / paths.PLUGIN.name).symlink_to(paths.PLUGIN)
