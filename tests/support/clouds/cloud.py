"""What a test needs to know about a cloud in order to be written once for all of them."""

from abc import ABC, abstractmethod
from typing import Any

from support.sandbox import Group, Sandbox
from support.values import without_none

MARKER_PREFIX = "pulumi-nodegroup/"


class Cloud(ABC):
    name: str
    """The name of the cloud's input block."""

    cluster_key: str
    """The key in that block that names the cluster."""

    base_block: dict[str, Any]
    """The least block that reaches the sandbox's seeded cluster."""

    instance_types: tuple[str, str]
    """The type that `inputs` uses, and another."""

    older_version: str | None
    current_version: str | None
    """A version that a new group may lag at, and the cluster's. None where a group has no version of its own."""

    roll: tuple[dict[str, Any], dict[str, Any]] | None
    """Arguments of `inputs` before and after a change that rolls the nodes. None where nothing rolls."""

    replacement: dict[str, Any]
    """Arguments of `inputs` that replace a group made without them."""

    tells_live_size = True
    """Whether a group has the `currentSize` output."""

    example_config: dict[str, str]
    """The stack config of the cloud's programs in examples/."""

    def inputs(self, block: dict[str, Any] | None = None, **portable: Any) -> dict[str, Any]:
        """The least inputs of a group, plus `portable` inputs and keys in the cloud's `block`. None removes a key."""
        base = {self.name: without_none(self.base_block | (block or {})), "instanceTypes": [self.instance_types[0]]}
        return without_none(base | portable)

    def own_labels(self, group: Group) -> dict[str, str]:
        """A group's labels without the marker that the provider adds."""
        return {key: value for key, value in group.labels.items() if not key.startswith(MARKER_PREFIX)}

    @abstractmethod
    def environment(self, url: str) -> dict[str, str]:
        """The variables that point the cloud's clients at the sandbox, with its seeded credentials."""

    @abstractmethod
    def settings(self, url: str) -> dict[str, Any]:
        """Provider settings that do the work of `environment`."""

    @abstractmethod
    def import_ids(self, group: Group) -> list[str]:
        """Every form of a group's id, the canonical one first."""

    @abstractmethod
    def create_outside(self, sandbox: Sandbox, name: str) -> Group:
        """Make a ready group without Pulumi, such that `inputs()` describes it."""
