"""The real Pulumi CLI, and what it tells of a command."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import paths
from support.plugin import TYPE

# Only so that a command that hangs fails its test.
COMMAND_DEADLINE_SECONDS = 300
COMMANDS_WITH_EVENTS = ("preview", "up", "refresh", "destroy", "import")


@dataclass(frozen=True)
class Outcome:
    """`output` is stdout and stderr together; `events` are the engine's."""

    succeeded: bool
    output: str
    events: list[dict[str, Any]]

    @property
    def operations(self) -> dict[str, str]:
        """For each group by name, the engine's word: same, create, update, replace, delete, import or read."""
        return {
            _name(step): step["op"]
            for step in self._steps("resourcePreEvent") + self._steps("resOutputsEvent")
            if step["op"] not in ("create-replacement", "delete-replaced")
        }

    def diff(self, name: str = "workers") -> dict[str, str]:
        """Each changed path of a group, with add, delete or update, or its `-replace` twin."""
        steps = self._steps("resourcePreEvent") + self._steps("resOutputsEvent")
        return {
            path: change["diffKind"]
            for step in steps
            if _name(step) == name
            for path, change in (step.get("detailedDiff") or {}).items()
        }

    @property
    def progress(self) -> list[str]:
        """The lines that went to the groups' status column."""
        messages = [event["diagnosticEvent"] for event in self.events if "diagnosticEvent" in event]
        return [each["message"].strip() for each in messages if each.get("ephemeral") and TYPE in each.get("urn", "")]

    def _steps(self, kind: str) -> list[dict[str, Any]]:
        steps = [event[kind]["metadata"] for event in self.events if kind in event]
        return [step for step in steps if step["type"] == TYPE]


@dataclass(frozen=True)
class RunningCommand:
    process: subprocess.Popen[bytes]
    scratch: Path

    def output(self) -> str:
        """What it has printed so far."""
        return (self.scratch / "output").read_text()

    def wait(self) -> Outcome:
        succeeded = self.process.wait(COMMAND_DEADLINE_SECONDS) == 0
        log = self.scratch / "events"
        events = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
        return Outcome(succeeded, self.output(), events)


@contextmanager
def start_cli(directory: Path, environment: Mapping[str, str], *arguments: str) -> Iterator[RunningCommand]:
    """Start `pulumi` in a session of its own. Whatever is left of it is killed at the end of the block."""
    scratch = Path(tempfile.mkdtemp(dir=environment["HOME"], prefix=f"{arguments[0]}-"))
    event_log = ["--event-log", str(scratch / "events")] if arguments[0] in COMMANDS_WITH_EVENTS else []
    with (
        (scratch / "output").open("w") as output,
        subprocess.Popen(
            [paths.PULUMI, "--non-interactive", "--color=never", *arguments, *event_log],
            cwd=directory,
            env={**environment, "PULUMI_DEBUG_COMMANDS": "true"},  # reveals --event-log
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield RunningCommand(process, scratch)
        finally:
            # The language host and the plugins have process groups of their own, but stay in the session.
            for pid in session_processes(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


def session_processes(session: int) -> dict[int, str]:
    """The command line of each live process in a session, by process id."""
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=", "-o", "stat=", "-o", "args="], text=True)
    found = {}
    for pid, status, command in (line.split(None, 2) for line in listing.splitlines()):
        with suppress(ProcessLookupError, PermissionError):
            if os.getsid(int(pid)) == session and not status.startswith("Z"):
                found[int(pid)] = command
    return found


def _name(step: dict[str, Any]) -> str:
    return step["urn"].split("::", 3)[3]
