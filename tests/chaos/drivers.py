"""Pulumi's commands on one group, through the model of the engine or through the real CLI."""

import copy
import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from support import paths
from support.cli import COMMAND_DEADLINE_SECONDS, RunningCommand, session_processes
from support.command import Command, Entry, Options, State, Stopped
from support.engine import Engine
from support.plugin import TYPE, URN, RpcError
from support.run import Run
from support.stack import UP, Stack
from support.values import Properties

Verb = Literal["up", "preview", "refresh", "destroy", "import"]


@dataclass(frozen=True)
class Report:
    """What the user saw of a command. A preview that would change something has failed."""

    errors: list[str]
    warnings: list[str]
    progress: list[str]

    @property
    def succeeded(self) -> bool:
        return not self.errors


class GrpcDriver:
    def __init__(self, environment: dict[str, str]) -> None:
        self._engine = Engine(environment)
        self._state = State()

    def state(self) -> State:
        return self._state

    def run(self, verb: Verb, inputs: Properties, import_id: str = "") -> Report:
        run, preview = Run(), verb == "preview"
        with self._engine.command(runs_program=verb not in ("refresh", "destroy"), preview=preview) as plugin:
            command = Command(plugin, URN, copy.copy(self._state) if preview else self._state, run, Options(), preview)
            actions = {"refresh": command.refresh, "destroy": command.destroy}
            actions["import"] = lambda: command.import_(import_id)
            try:
                actions.get(verb, lambda: command.deploy(inputs))()
            except RpcError as error:
                run.errors.append(f"{error.code.name}: {error}")
            except Stopped:
                pass
            run.messages += plugin.messages
        if preview and run.steps:
            run.errors.append(f"it would {' and '.join(run.steps)}: {run.diff}")
        return Report(run.problems.splitlines(), run.warnings.splitlines(), run.progress)

    def strike(self, blow: str) -> None:
        if plugin := self._engine.plugin:
            # The command may be ending by itself.
            with suppress(RpcError, ValueError):
                plugin.cancel() if blow == "cancel" else plugin.process.kill()


class CliDriver:
    def __init__(self, environment: dict[str, str]) -> None:
        self._stack = Stack.of_language("yaml", environment)
        self._running: RunningCommand | None = None

    def state(self) -> State:
        state = State()
        for saved in self._stack.resources():
            entry = Entry(saved["id"], saved["outputs"], saved["inputs"], saved.get("initErrors", ()))
            if saved.get("delete"):
                state.pending_deletes = [*state.pending_deletes, entry]
            elif not saved.get("pendingReplacement"):
                state.current = entry
        return state

    def run(self, verb: Verb, inputs: Properties, import_id: str = "") -> Report:
        unasked = ("--yes", "--skip-preview")
        arguments = {
            "up": UP,
            "preview": ("preview", "--expect-no-changes"),
            "refresh": ("refresh", *unasked, "--clear-pending-creates"),
            "destroy": ("destroy", *unasked),
            "import": ("import", TYPE, "workers", import_id, *unasked, "--generate-code=false", "--protect=false"),
        }
        self._stack.declare(inputs)
        with self._stack.start(*arguments[verb]) as self._running:
            status = self._running.process.wait(COMMAND_DEADLINE_SECONDS)
        lines = [line.strip() for line in self._running.output().splitlines()]
        if status == -signal.SIGKILL:
            self._stack.run("cancel", "--yes")  # lifts the dead CLI's lock
        # The CLI lists the reasons of a partial failure as bullets.
        errors = [line for line in lines if line.startswith(("error:", "* "))] or [f"exit status {status}"]
        return Report(errors if status else [], [line for line in lines if line.startswith("warning:")], lines)

    def strike(self, blow: str) -> None:
        cli = self._running.process
        if blow != "kill plugin":
            return cli.send_signal(signal.SIGINT if blow == "cancel" else signal.SIGKILL)
        for pid, command in session_processes(cli.pid).items():
            if paths.PLUGIN.name in command:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        return None
