"""What must hold, judged by the sandbox's own records. Each check raises Violation."""

import math
from collections.abc import Iterable

from chaos.script import Program
from support.clouds.cloud import Cloud
from support.command import State
from support.sandbox import Event, Group

HEALTHY = ("ACTIVE", "RUNNING", "ready", "Complete", "Succeeded")


class Violation(Exception):
    """A promise was broken."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Violation(message)


def check_agreement(cloud: Cloud, program: Program, state: State, groups: list[Group]) -> Group:
    """The program, state and the cloud say the same of one healthy group, which is returned."""
    require(state.current and not state.pending_deletes, "state does not hold exactly one group")
    require(not state.current.init_errors, f"state still has errors: {state.current.init_errors}")
    group = next((group for group in groups if group.id == state.current.id), None)
    require(group, f"state holds {state.current.id}, which the cloud does not have")
    require(group.status in HEALTHY, f"up succeeded, and {group.name} is {group.status}")

    held = {"labels": cloud.own_labels(group), "taints": _taints(group.taints), "instanceTypes": group.instance_types}
    if cloud.has_tags:
        held["tags"] = group.tags
    if "maxSize" in program:
        held |= {"minSize": group.min, "maxSize": group.max}
    else:
        held["desiredSize"] = group.size
    if "version" in program:
        held["version"] = _minor(group.version)
    for source, values in (("the program", cloud.inputs(**program)), ("state", state.current.outputs)):
        said = values | {"taints": _taints(values.get("taints", [])), "version": _minor(values.get("version", ""))}
        for key, value in held.items():
            require((said.get(key) or None) == (value or None), f"{key}: {source} has {said.get(key)}, not {value}")
    require(group.min <= len(group.nodes) <= group.max, f"{len(group.nodes)} nodes are outside the bounds")
    return group


def check_handover(events: list[Event], first_new: int, successor: str | None) -> None:
    """From `first_new` on, a group that served was deleted only while `successor` served.

    A successor that is given up in the run that created it has served nobody.
    """
    serving: set[str] = set()
    older = {event.group for event in events[:first_new]}
    for index, event in enumerate(events):
        if event.kind == "operation_succeeded" and event.subject != "delete":
            serving.add(event.group)
        elif (event.kind, event.subject) == ("operation_started", "delete") and event.group in serving:
            serving.remove(event.group)
            is_judged = index >= first_new and event.group in older
            require(not is_judged or successor in serving, f"{event.group} was deleted with no ready successor")


def check_reported(what: str, names: Iterable[str], reports: list[str]) -> None:
    for name in names:
        require(any(name in report for report in reports), f"the {what} {name} is left over, and nothing said so")


class SizeLedger:
    """The fewest nodes that an autoscaled group may have, given what the autoscaler did and the user asked."""

    def __init__(self) -> None:
        self.least = 0
        self._program: Program = {}
        self._asked = math.inf
        """The smallest size that a program has asked for since the last `up` that succeeded."""

    def declare(self, program: Program) -> None:
        desired = program.get("desiredSize", math.inf)
        is_asked = "maxSize" not in program or desired != self._program.get("desiredSize", math.inf)
        self._asked = min(self._asked, program.get("maxSize", math.inf), desired if is_asked else math.inf)
        self._program = program

    def settle(self) -> None:
        self.least, self._asked = min(self.least, self._asked), math.inf

    def check(self, group: Group) -> None:
        require(group.size >= self.least, f"the size was lowered unasked, from {self.least} to {group.size}")


def _taints(taints: list[dict[str, str]]) -> list[tuple[str, str, str]]:
    return sorted((taint["key"], taint["value"], taint["effect"]) for taint in taints)


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])
