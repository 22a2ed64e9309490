"""What every part starts from: the options, a sandbox with room for many groups, and the inputs of a group."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from support import sandbox_aks
from support.clouds import CLOUDS
from support.environment import cleared_environment
from support.sandbox import Request, Sandbox
from support.sandbox_eks import NODE_ROLE_ARN, PRIVATE_SUBNETS
from support.sandbox_process import running_sandbox

CLOUDS_BY_NAME = {cloud.name: cloud for cloud in CLOUDS}
SUBNETS = PRIVATE_SUBNETS[:2]
# A resize is the one update that takes time on every cloud.
NODES, GROWN_NODES = 2, 3
# An AKS cluster holds 100 pools, one of which is its System pool.
POOLS_PER_CLUSTER = 99

Row = dict[str, Any]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Options:
    """`--help` describes them."""

    parts: list[str]
    clouds: list[str]
    languages: list[str]
    commands: list[str]
    sizes: list[int]
    repeats: list[int]
    starts: int
    durations: list[float]
    latency: float
    seed: int
    plugin: Path
    floor: Path
    sandbox: Path
    results: Path
    chart: Path


@dataclass(frozen=True)
class Stage:
    sandbox: Sandbox
    home: Path
    environment: dict[str, str]

    def set_pace(self, *, seconds: float, latency: float) -> None:
        self.sandbox.set_durations(create=seconds, update=seconds, roll=seconds, delete=seconds, latency=latency)


@contextmanager
def fresh_stage(folder: Path, groups: int) -> Iterator[Stage]:
    """Its quotas let all the groups change at once, and at first nothing takes time."""
    home = Path(tempfile.mkdtemp(dir=folder))
    with running_sandbox(home) as sandbox:
        sandbox.eks.set_group_quota(groups)
        sandbox.gke.set_operation_quota(groups)
        sandbox.scaleway.put_cluster(startup_seconds=0, max_nodes=groups * GROWN_NODES)
        for number in range(0, groups, POOLS_PER_CLUSTER):
            sandbox.aks.put_cluster(aks_cluster(number).rsplit("/", 1)[1])
        stage = Stage(sandbox, home, cleared_environment(home, sandbox.url) | {"TMPDIR": str(home)})
        stage.set_pace(seconds=0, latency=0)
        yield stage


def group_names(groups: int) -> list[str]:
    return [f"group{number}" for number in range(groups)]


def aks_cluster(number: int) -> str:
    """The id of the cluster that holds the group with this number."""
    return f"{sandbox_aks.CLUSTER_ID}{number // POOLS_PER_CLUSTER or ''}"


def group_inputs(cloud: str, nodes: int, number: int) -> dict[str, Any]:
    """On EKS they name the role and the subnets, as the peer's must."""
    blocks = {"eks": {"nodeRoleArn": NODE_ROLE_ARN, "subnetIds": SUBNETS}, "aks": {"cluster": aks_cluster(number)}}
    return CLOUDS_BY_NAME[cloud].inputs(blocks.get(cloud), desiredSize=nodes, labels={"tier": "web"})


def count_requests(requests: Sequence[Request]) -> Row:
    """The reads, the writes, and those of both that were throttled, each by operation."""
    return {
        "reads": Counter(request.operation for request in requests if not request.write),
        "writes": Counter(request.operation for request in requests if request.write),
        "throttled": Counter(request.operation for request in requests if request.status == 429),
    }


def at_once(work: Callable[..., Result], cases: Sequence[tuple[Any, ...]]) -> list[Result]:
    with ThreadPoolExecutor(len(cases)) as pool:
        return list(pool.map(lambda case: work(*case), cases))
