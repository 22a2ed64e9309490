"""What one command of the engine model did with one resource."""

from dataclasses import dataclass, field
from typing import Literal

from support.log_server import Message
from support.plugin import Failure
from support.values import Properties

Operation = Literal["same", "create", "update", "replace", "delete", "import", "read"]


@dataclass
class Run:
    operation: Operation | None = None
    """None if the command failed before the engine chose one. A refresh gives same, update or delete."""

    diff: dict[str, str] = field(default_factory=dict)
    """Each changed path, with add, delete or update, or its `-replace` twin."""

    steps: list[str] = field(default_factory=list)
    """The Create, Update and Delete calls, in order: a replacement is `["create", "delete"]` or the reverse."""

    inputs: Properties = field(default_factory=dict)
    """As Check or Read returned them."""

    outputs: Properties = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)

    @property
    def problems(self) -> str:
        """Check's failures and the errors, a line each. Empty if the command succeeded."""
        return "\n".join([*map(str, self.failures), *self.errors])

    @property
    def warnings(self) -> str:
        return "\n".join(message.text for message in self.messages if message.severity == "warning")

    @property
    def progress(self) -> list[str]:
        return [message.text for message in self.messages if message.ephemeral]

    @property
    def log(self) -> str:
        """Every message that a user sees without --debug, a line each."""
        return "\n".join(message.text for message in self.messages if message.severity != "debug")
