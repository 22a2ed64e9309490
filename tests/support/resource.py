"""Pulumi's commands on one group, against the real plugin, in milliseconds where the real CLI takes seconds."""

import copy
from collections.abc import Callable
from typing import Any

from support.command import Command, Options, State, Stopped
from support.engine import ConfigRefused, Engine
from support.plugin import RpcError, urn_of
from support.run import Run
from support.values import Properties


class Resource:
    """Each command returns a Run, and asserts that it succeeded or, with `fails=True`, that it did not.

    The further keywords of `preview` and `up` are the fields of Options.
    """

    def __init__(self, engine: Engine, name: str = "workers") -> None:
        self.engine = engine
        self.urn = urn_of(name)
        self.state = State()

    @property
    def id(self) -> str:
        return self.state.current.id

    @property
    def outputs(self) -> Properties:
        return self.state.current.outputs

    def preview(self, inputs: Properties, *, fails: bool = False, **options: Any) -> Run:
        return self._run(lambda command: command.deploy(inputs), fails, preview=True, **options)

    def up(self, inputs: Properties, *, fails: bool = False, **options: Any) -> Run:
        """`pulumi up --skip-preview`."""
        return self._run(lambda command: command.deploy(inputs), fails, **options)

    def refresh(self, *, fails: bool = False) -> Run:
        return self._run(Command.refresh, fails, runs_program=False)

    def destroy(self, *, fails: bool = False) -> Run:
        return self._run(Command.destroy, fails, runs_program=False)

    def import_(self, id: str, *, fails: bool = False) -> Run:
        """`pulumi import`. The Run's `inputs` are what the generated program holds."""
        return self._run(lambda command: command.import_(id), fails)

    def get(self, id: str, lookup: Properties | None = None, *, fails: bool = False) -> Run:
        """`NodeGroup.get`."""
        return self._run(lambda command: command.get(id, lookup or {}), fails)

    def _run(
        self,
        action: Callable[[Command], None],
        fails: bool,
        *,
        runs_program: bool = True,
        preview: bool = False,
        **options: Any,
    ) -> Run:
        run = Run()
        state = copy.copy(self.state) if preview else self.state
        try:
            with self.engine.command(runs_program=runs_program, preview=preview) as plugin:
                try:
                    action(Command(plugin, self.urn, state, run, Options(**options), preview))
                finally:
                    run.messages[:0] = [message for message in plugin.messages if message.urn in (self.urn, "")]
        except (ConfigRefused, RpcError) as error:
            run.errors.append(str(error))
        except Stopped:
            pass
        if fails:
            assert run.problems, f"the command should have failed: {run}"
        else:
            assert not run.problems, f"{run.problems}\n{run.log}"
        return run
