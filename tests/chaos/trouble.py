"""What goes wrong during one command."""

from dataclasses import dataclass
from random import Random
from typing import Literal

from support.clouds.cloud import Cloud
from support.sandbox import FaultKind, OperationKind, Sandbox

BROKEN_ANSWERS: tuple[FaultKind, ...] = (
    *("server_error", "unavailable", "reset", "lost_answer", "lost_answer", "slow_body", "truncated_body"),
    *("proxy_404", "proxy_502", "expired_token"),
)
# The longest outlast the transport's own retries.
BURSTS = (1, 1, 1, 2, 3, 7, 13)
ROLE_CALLS = {"create": "CreateRole", "delete": "ListInstanceProfilesForRole"}

Blow = Literal["cancel", "kill plugin", "kill CLI", "expire credentials"]


@dataclass(frozen=True)
class Burst:
    """Broken answers to `times` calls in a row. No `operation` stands for any."""

    kind: FaultKind
    operation: str | None
    skip: int
    times: int

    def __str__(self) -> str:
        return f"{self.times} x {self.kind} on {self.operation or 'any call'} after {self.skip}"


@dataclass(frozen=True)
class Interruption:
    """Strikes `delay` seconds after so many of its `cue`: a cordon, an operation begun, or a call by name."""

    blow: Blow
    cue: str
    number: int
    delay: float

    def __str__(self) -> str:
        return f"{self.blow} {self.delay} s after {self.cue} {self.number}"


@dataclass(frozen=True)
class Trouble:
    bursts: tuple[Burst, ...] = ()
    failing: OperationKind | None = None
    interruption: Interruption | None = None

    def __str__(self) -> str:
        parts = [*self.bursts, self.failing and f"the next {self.failing} fails", self.interruption]
        return "; ".join(map(str, filter(None, parts))) or "no fault"

    def stage(self, sandbox: Sandbox, cloud: Cloud) -> None:
        for burst in self.bursts:
            seconds = 0.3 if burst.kind == "slow_body" else None
            sandbox.fault(burst.kind, burst.operation, skip=burst.skip, times=burst.times, seconds=seconds)
        if self.failing:
            codes = {"create": cloud.create_failure, "roll": cloud.roll_failure}
            sandbox.fail_next(self.failing, codes.get(self.failing) or "InternalFailure", "staged by chaos")


def draw_trouble(
    random: Random, cloud: Cloud, operations: list[OperationKind], blows: list[Blow], *, drains: bool
) -> Trouble:
    """Trouble for a command that is expected to start these `operations`."""
    writes = {"create": cloud.calls.create, "update": cloud.calls.update, "delete": cloud.calls.delete}
    targets = [None, None, cloud.calls.read, *(writes.get(operation) for operation in operations)]
    if cloud.name == "eks":
        targets += [ROLE_CALLS[each] for each in operations if each in ROLE_CALLS]

    def burst() -> Burst:
        operation = random.choice(targets)
        reach = 8 * len(operations) + 2 if operation is None else 3 if operation == cloud.calls.read else 1
        kind = random.choice(BROKEN_ANSWERS + cloud.throttles)
        return Burst(kind, operation, random.randrange(reach), random.choice(BURSTS))

    bursts = tuple(burst() for _ in range(random.choice((0, 1, 1, 2, 3))))
    if not operations:
        return Trouble(bursts)
    failing = random.choice(operations) if random.random() < 0.2 else None
    in_drain = drains and "delete" in operations
    interruption = None
    if random.random() < (0.7 if in_drain else 0.4):
        cues = [("operation", number) for number in range(1, len(operations) + 1)] + [("cordon", 1)] * 4 * in_drain
        cues += [(ROLE_CALLS[each], 1) for each in operations if cloud.name == "eks" and each in ROLE_CALLS]
        interruption = Interruption(random.choice(blows), *random.choice(cues), random.choice((0, 0, 0.1, 0.3)))
    return Trouble(bursts, failing, interruption)
