"""Runs `migrate`, and takes apart what it wrote and printed."""

import json
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support import paths
from support.environment import cleared_environment
from support.stack import Stack


@dataclass(frozen=True)
class Migration:
    """`output` is stdout and stderr together; `imports` has each id by its name."""

    output: str
    imports: dict[str, str]

    @property
    def commands(self) -> list[str]:
        return re.findall(r"^  ([^ -](?:.*\\\n)*.*)", self.output, re.MULTILINE)

    @property
    def forget_commands(self) -> list[str]:
        return [command for command in self.commands if shlex.split(command)[1] == "state"]

    @property
    def forgotten(self) -> list[str]:
        arguments = [word for each in self.forget_commands for word in shlex.split(each.replace("\\\n", ""))[3:]]
        return [word for word in arguments if not word.startswith("--")]

    @property
    def kept(self) -> list[str]:
        return [item.partition(" (needed by")[0] for item in self.items("KEEP")]

    def items(self, words: str) -> list[str]:
        """The list below the paragraph with these words."""
        paragraphs = self.output.split("\n\n")
        lists = [items for text, items in zip(paragraphs[::2], paragraphs[1::2], strict=True) if words in text]
        return [line.removeprefix("  - ") for items in lists for line in items.splitlines()]


def migrate(folder: Path, state: bytes | dict | None, *arguments: str, fails: bool = False) -> Migration:
    """Save `state` as state.json and migrate that, unless there are `arguments`. It is standard input too."""
    content = json.dumps(state, indent=2, ensure_ascii=False).encode() if isinstance(state, dict) else state
    if content is not None:
        (folder / "state.json").write_bytes(content)
    done = subprocess.run(
        [paths.PLUGIN, "migrate", *(arguments or ["state.json"])],
        cwd=folder,
        env=cleared_environment(folder),
        input=content or b"",
        capture_output=True,
    )
    output = (done.stdout + done.stderr).decode()
    assert done.returncode == int(fails), output
    file = folder / "import.json"
    entries = json.loads(file.read_text())["resources"] if file.exists() else []
    return Migration(output, {entry["name"]: entry["id"] for entry in entries})


def import_and_preview(stack: Stack, migration: Migration) -> dict[str, str]:
    """Run the printed import in a YAML stack, make the generated code its program, and preview: the operations."""
    project = stack.directory / "Pulumi.yaml"
    header = "name: yaml\nruntime: yaml\n"
    project.write_text(header)
    stack.run(*shlex.split(migration.commands[0])[1:], "--yes", "--skip-preview", "--out", "generated.yaml")
    project.write_text(header + (stack.directory / "generated.yaml").read_text())
    return stack.preview("--expect-no-changes").operations
