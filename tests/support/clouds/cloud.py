"""What a test needs to know about a cloud in order to be written once for all of them."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from support.sandbox import FaultKind, Group, Request, Sandbox
from support.values import without_none

MARKER_PREFIX = "pulumi-nodegroup/"


@dataclass(frozen=True)
class Calls:
    """The names, in the sandbox's log, of the calls on one group. `update` is the one that changes a label."""

    create: str
    read: str
    update: str
    delete: str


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

    has_tags = True
    """Whether the portable `tags` are accepted."""

    has_spot = True
    """Whether `capacityType` has a choice."""

    labels_take_time = True
    """Whether a change of labels is an operation that `hold_next("update")` can hold."""

    creates_older_groups = True
    """Whether a new group may lag behind its cluster."""

    shows_failed_rolls = False
    """Whether a group shows the new values after a roll that failed."""

    stays_failed = False
    """Whether a group's own status tells, however much later, that its last operation failed."""

    name_separator = "-"
    """What joins the parts of a generated name."""

    downgrades = False
    """Whether a group can be taken back to an older version."""

    calls: Calls

    sign_ins = 0
    """How many calls a command makes for a token, with the credentials in `environment`."""

    throttles: tuple[FaultKind, ...] = ("throttled", "empty_429")
    """The ways in which the cloud says "slow down"."""

    create_failure: str
    roll_failure: str | None
    """Codes for `fail_next`: a create that fails for good, and a roll that a disruption budget stops."""

    cluster_spellings: list[str]
    """Other values of `cluster_key` that name the seeded cluster."""

    unsupported: dict[str, dict[str, Any]]
    """Portable inputs that the cloud cannot honour, by the path that the refusal names."""

    secret_key: str
    """The secret part of the credentials in `environment` and `settings`."""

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

    @abstractmethod
    def sent_sizes(self, request: Request) -> dict[str, int]:
        """Those of `min`, `desired` and `max` that a write carries."""

    @abstractmethod
    def rotated_settings(self, sandbox: Sandbox) -> dict[str, Any]:
        """`settings` with other credentials that reach the same cluster."""

    @abstractmethod
    def expire_credentials(self, sandbox: Sandbox, *, expired: bool = True) -> None:
        """Make the cloud refuse the credentials in `environment`, or take them again."""

    @abstractmethod
    def delete_cluster(self, sandbox: Sandbox) -> None:
        """Remove the seeded cluster and its groups at once."""

    def before_cluster_upgrade(self, sandbox: Sandbox) -> AbstractContextManager[object]:
        """A block in which a group can be created at `older_version`."""
        return nullcontext()

    def upgrade_outside(self, sandbox: Sandbox, group: Group) -> None:
        """Bring a group to `current_version` without Pulumi. Needed where `older_version` is set."""
        raise NotImplementedError
