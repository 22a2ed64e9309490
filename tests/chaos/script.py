"""The steps of a lifecycle, which follow from its seed and mode alone."""

from dataclasses import dataclass
from random import Random
from typing import Any, Literal

from chaos.trouble import Blow, Trouble, draw_trouble
from support.clouds import CLOUDS
from support.clouds.cloud import Cloud
from support.sandbox import OperationKind
from support.values import without_none

Mode = Literal["grpc", "cli"]
Action = Literal["create", "edit", "upgrade", "replace", "autoscale", "drift", "vanish", "refresh", "destroy"]
Program = dict[str, Any]
"""The arguments of `Cloud.inputs`."""

SIZES = ("minSize", "desiredSize", "maxSize")
ROUNDS_PER_DRAIN = 25
"""Of so many rounds through the clouds, one has Kubernetes."""

ACTIONS: tuple[Action, ...] = (
    *("edit", "edit", "edit", "replace", "replace", "replace", "autoscale", "autoscale"),
    *("drift", "vanish", "refresh", "destroy"),
)
# The sandbox's rolls and shrinks heed no budget, so a workload meets neither.
ACTIONS_UNDER_LOAD: tuple[Action, ...] = ("replace", "replace", "refresh", "destroy")


@dataclass(frozen=True)
class Step:
    action: Action
    program: Program
    trouble: Trouble
    share: float
    """How far from the lower bound to the upper the autoscaler goes."""


@dataclass(frozen=True)
class Script:
    seed: int
    mode: Mode
    cloud: Cloud
    drains: bool
    steps: list[Step]

    def __str__(self) -> str:
        return f"seed {self.seed} ({self.mode}, {self.cloud.name}{', with Kubernetes' * self.drains})"


def write_script(seed: int, mode: Mode) -> Script:
    random = Random(f"{mode} {seed}")
    round_, index = divmod(seed, len(CLOUDS))
    cloud, drains = CLOUDS[index], round_ % ROUNDS_PER_DRAIN == ROUNDS_PER_DRAIN // 3
    blows: list[Blow] = ["cancel", "kill plugin", "expire credentials", "kill CLI" if mode == "cli" else "cancel"]

    if drains:
        program: Program = {"minSize": 2, "desiredSize": 3, "maxSize": 6}
        actions = ["create", "autoscale", "replace", *random.choices(ACTIONS_UNDER_LOAD, k=random.randint(0, 1))]
    else:
        program = _first_program(random, cloud, mode)
        actions = ["create", *random.choices(ACTIONS, k=random.randint(2, 4))]
        if "version" in program:
            actions.insert(random.randint(1, len(actions)), "upgrade")

    steps = []
    for action in actions:
        operations: list[OperationKind] = []
        match action:
            case "create" if not drains:
                operations = ["create"]
            case "edit":
                program, operations = _edited(random, cloud, program), ["update"]
            case "upgrade":
                program, operations = _edited(random, cloud, program) | cloud.roll[1], ["update", "roll"]
            case "replace":
                program, operations = _replaced(cloud, program), ["create", "delete"]
            case "destroy":
                operations = ["delete"]
        is_calm = action == "autoscale" or (drains and action == "create")
        trouble = Trouble() if is_calm else draw_trouble(random, cloud, operations, blows, drains=drains)
        steps.append(Step(action, program, trouble, random.uniform(0.3, 1)))
    return Script(seed, mode, cloud, drains, steps)


def _first_program(random: Random, cloud: Cloud, mode: Mode) -> Program:
    program = _edited(random, cloud, _sizes(random))
    if cloud.roll and random.random() < 0.3:
        program |= cloud.roll[0]
    if random.random() < 0.15:
        program["replaceStrategy"] = "DELETE_FIRST"
        # The CLI cannot import over the entry that a broken delete-first replacement leaves in state.
        if mode == "grpc" and random.random() < 0.6:
            program["name"] = "fixed"
    if random.random() < 0.1:
        program["waitForReady"] = False
    return program


def _sizes(random: Random) -> Program:
    least = random.randint(1, 3)
    if random.random() < 0.2:
        return {"desiredSize": least}
    return without_none({"minSize": least, "desiredSize": random.choice((None, 3, 4)), "maxSize": random.randint(4, 9)})


def _edited(random: Random, cloud: Cloud, program: Program) -> Program:
    def pairs() -> dict[str, str] | None:
        return {key: random.choice("xy") for key in random.sample(("tier", "team"), random.randint(0, 2))} or None

    taints = [{"key": key, "value": value, "effect": "NoSchedule"} for key, value in (pairs() or {}).items()]
    edits = [{"labels": pairs()}, {"taints": taints or None}, dict.fromkeys(SIZES) | _sizes(random)]
    if cloud.has_tags:
        edits.append({"tags": pairs()})
    for edit in random.sample(edits, random.randint(1, 3)):
        program = program | edit
    return without_none(program)


def _replaced(cloud: Cloud, program: Program) -> Program:
    """A second replacement undoes the first."""
    kept = {key: value for key, value in program.items() if key not in cloud.replacement}
    return program | cloud.replacement if kept == program else kept
