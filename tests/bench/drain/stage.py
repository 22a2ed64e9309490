"""What the parts share: a cluster of their own for each run, and a replacement in the calls that Pulumi makes."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from support.clouds.eks import Eks
from support.cluster import Cluster, attached_cluster
from support.control_plane import ControlPlane, running_control_plane
from support.environment import cleared_environment
from support.plugin import Object, Plugin
from support.sandbox import Sandbox
from support.sandbox_process import running_sandbox
from support.values import Properties

Case, Result = TypeVar("Case"), TypeVar("Result")

CLOUD = Eks()
# Both hold 250 pods.
OLD_TYPE, NEW_TYPE = "m5.8xlarge", "m5.12xlarge"


@dataclass(frozen=True)
class Options:
    """`--help` explains them."""

    parts: list[str]
    plugin: Path
    deadline: int
    tools: list[str]
    nodes: int
    replicas: list[int]
    copies: int
    pod_starts: list[float]
    pod_stop: float
    in_turn: bool
    drained: int
    previewed: int
    served: int
    factor: int
    previews: int
    clouds: list[str]
    upgraded: int
    surge: int
    times: list[float]
    speed: float


class Replacement:
    """Creates a group, which can then be replaced by one of another instance type."""

    def __init__(self, home: Path, sandbox: Sandbox, nodes: int, drain: Properties) -> None:
        self._inputs = CLOUD.inputs(instanceTypes=[OLD_TYPE], desiredSize=nodes, drain=drain)
        self.environment = cleared_environment(home, sandbox.url)
        with self.command() as provider:
            self.old = provider.create(provider.check(self._inputs).inputs)
        self.group = sandbox.group()
        del self.environment["NODEGROUP_DRAIN_MODE"]

    @contextmanager
    def command(self) -> Iterator[Plugin]:
        with Plugin(self.environment) as provider:
            provider.configure(provider.check_config({}).inputs)
            yield provider

    def create_successor(self, provider: Plugin, *, preview: bool = False) -> Object:
        changed = self._inputs | {"instanceTypes": [NEW_TYPE]}
        assert provider.diff(self.old, provider.check(changed, self.old.inputs).inputs).replaces
        return provider.create(provider.check(changed).inputs, preview=preview)


@dataclass(frozen=True)
class Stage:
    home: Path
    sandbox: Sandbox
    control_plane: ControlPlane
    cluster: Cluster


def new_home(folder: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=folder))


@contextmanager
def fresh_stage(folder: Path) -> Iterator[Stage]:
    home = new_home(folder)
    with (
        running_control_plane(home) as control_plane,
        running_sandbox(home) as sandbox,
        attached_cluster(sandbox, control_plane) as cluster,
    ):
        yield Stage(home, sandbox, control_plane, cluster)


def side_by_side(
    measure: Callable[[Case, threading.Barrier], Result], cases: Sequence[Case], *, in_turn: bool
) -> list[Result]:
    """Each run waits at the barrier before it is timed, so that no other is still starting its control plane."""
    together = threading.Barrier(1 if in_turn else len(cases))

    def measure_or_release(case: Case) -> Result | None:
        try:
            return measure(case, together)
        except threading.BrokenBarrierError:
            return None
        except BaseException:
            together.abort()
            raise

    with ThreadPoolExecutor(together.parties) as pool:
        results = [result for result in pool.map(measure_or_release, cases) if result]
    assert len(results) == len(cases), "a run was not ready to start in time"
    return results


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(map(str, row))} |")


def verdict(holds: bool) -> str:
    return "yes" if holds else "**no**"
