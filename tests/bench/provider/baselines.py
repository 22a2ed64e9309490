"""What the Terraform providers of Scaleway and DuploCloud would do, computed from the way that their source polls.

Neither is run. Each polls once as soon as its write is answered, and then sleeps for a fixed time between polls.
"""

import math
from dataclasses import dataclass

from bench.provider.stage import GROWN_NODES, NODES, Row


@dataclass(frozen=True)
class Habit:
    other_reads: int
    """For one group, beside the polls."""
    interval: float = 0
    calls_after_wait: int = 0
    """Between the last poll and the return, one after another."""


def _scaleway_read(nodes: int) -> int:
    """The pool, its nodes, the cluster, and each node's addresses."""
    return 3 + nodes


HABITS = {
    "scaleway": {
        # Three pages of node types and the cluster; after the wait, the cluster again.
        "create": Habit(5 + _scaleway_read(NODES), interval=5, calls_after_wait=1 + _scaleway_read(NODES)),
        "refresh": Habit(_scaleway_read(NODES)),
        "update": Habit(1 + _scaleway_read(GROWN_NODES), interval=5, calls_after_wait=_scaleway_read(GROWN_NODES)),
        "delete": Habit(0, interval=15),
    },
    "duplo": {
        "create": Habit(0, interval=15),
        "refresh": Habit(1),
        "update": Habit(1, interval=15),
        # A read before the teardown; after it, the delete of the record and a read that finds none.
        "delete": Habit(2, interval=15, calls_after_wait=2),
    },
}


def compute(ours: Row, groups: int, latency: float) -> Row:
    """The baseline's counterpart of one of our steps, for the very same operations."""
    habit = HABITS[ours["cloud"]][ours["step"]]
    period, polls, operations = habit.interval + latency, 0, []
    for seconds in (operation["seconds"] for operation in ours["operations"]):
        sleeps = math.ceil((seconds - latency) / period)
        polls += sleeps + 1
        seen = latency + sleeps * period
        operations.append({"seconds": seconds, "delay": seen - seconds + latency * (1 + habit.calls_after_wait)})
    reads = {"polls": polls, "other reads": habit.other_reads * groups}
    identity = {"cloud": ours["cloud"], "who": "computed", "step": ours["step"]}
    return identity | {"reads": reads, "writes": {}, "operations": operations}
