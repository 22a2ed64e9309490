"""`make bench-drain`: our drain against `kubectl drain` on one cluster, then ours at ten times the pods.

Each drain moves every pod to a Ready group of the same size. Ours is timed from the call of Delete to its request for
the cloud's delete, which includes waiting for the last replicas to be Ready; kubectl does not wait for those.
"""

import argparse
import re
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from support import paths, plugin
from support.clouds.eks import Eks
from support.cluster import Cluster, attached_cluster
from support.control_plane import CLOUD_USER, OPERATOR, PROGRAMS, ControlPlane, running_control_plane
from support.environment import clear_own_environment, cleared_environment
from support.plugin import Object, Plugin
from support.sandbox import Sandbox
from support.sandbox_process import running_sandbox

REPLICAS = 6
MIN_AVAILABLE = REPLICAS - 1
# Both hold 250 pods.
INSTANCE_TYPES = ("m5.8xlarge", "m5.12xlarge")


@dataclass(frozen=True)
class Result:
    tool: str
    pods: int
    seconds: float
    margin: int
    """The fewest Ready replicas that any Deployment had beyond its budget. Below 0, a budget was broken."""
    requests: int
    peak_mib: float | None = None


@dataclass
class Bench:
    options: argparse.Namespace
    home: Path
    sandbox: Sandbox
    control_plane: ControlPlane
    cluster: Cluster

    def __post_init__(self) -> None:
        self.cloud = Eks()
        self.environment = cleared_environment(self.home, self.sandbox.url)
        self.environment.pop("NODEGROUP_DRAIN_MODE", None)

    def ours(self, deployments: int) -> Result:
        """Load a new group and replace it, in the calls that Pulumi's engine makes."""
        with Plugin(self.environment) as provider:
            provider.configure()
            old = self._create(provider, INSTANCE_TYPES[0])
        self._load(deployments)

        with Plugin(self.environment) as provider:
            provider.configure()
            provider.diff(old, provider.check(self._inputs(INSTANCE_TYPES[1]), old.inputs).inputs)
            self._create(provider, INSTANCE_TYPES[1])
            started = time.time()
            provider.delete(old)
            status = Path(f"/proc/{provider.process.pid}/status").read_text()
        seconds = self.sandbox.requests(self.cloud.calls.delete)[0].time - started
        return self._result("ours", seconds, CLOUD_USER, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024)

    def kubectl(self) -> Result:
        """Drain the group that `ours` left."""
        old = self.sandbox.group()
        sizes = dict.fromkeys(("minSize", "desiredSize", "maxSize"), self.options.nodes)
        self.cloud.create_outside(self.sandbox, "next", instanceTypes=[INSTANCE_TYPES[1]], scalingConfig=sizes)
        self.cluster.settle(self.options.deadline)
        kubeconfig = self.home / "kubeconfig"
        kubeconfig.write_text(self.control_plane.kubeconfig(OPERATOR))
        command = [PROGRAMS / "kubectl", "drain", f"--selector=eks.amazonaws.com/nodegroup={old.name}"]

        started = time.time()
        environment = self.environment | {"KUBECONFIG": str(kubeconfig)}
        subprocess.run(command, env=environment, check=True, capture_output=True, timeout=self.options.deadline)
        seconds = time.time() - started
        assert not set(self.cluster.workloads.placement().values()) & set(old.nodes), "kubectl left pods behind"
        return self._result("kubectl drain", seconds, OPERATOR)

    def _inputs(self, instance_type: str) -> dict[str, object]:
        drain = {"timeout": f"{self.options.deadline}s"}
        return self.cloud.inputs(instanceTypes=[instance_type], desiredSize=self.options.nodes, drain=drain)

    def _create(self, provider: Plugin, instance_type: str) -> Object:
        created = provider.create(provider.check(self._inputs(instance_type)).inputs)
        self.cluster.wait_for_nodes()
        return created

    def _load(self, deployments: int) -> None:
        for number in range(deployments):
            self.cluster.workloads.deployment(f"app{number}", REPLICAS, min_available=MIN_AVAILABLE)
        self.cluster.settle(self.options.deadline)
        self.cluster.kubelets.set_durations(pod_start=self.options.pod_start, pod_stop=self.options.pod_stop)

    def _result(self, tool: str, seconds: float, user: str, peak_mib: float | None = None) -> Result:
        lowest = self.cluster.lowest_ready()
        requests = sum(call.user == user for call in self.cluster.calls())
        result = Result(tool, len(lowest) * REPLICAS, seconds, min(lowest.values()) - MIN_AVAILABLE, requests, peak_mib)
        print(f"{tool} moved {result.pods} pods in {seconds:.1f} s", file=sys.stderr)
        return result


def measure(options: argparse.Namespace, home: Path) -> list[Result]:
    results = []
    with running_control_plane(home) as control_plane:
        for factor in (1, options.factor):
            with running_sandbox(home) as sandbox, attached_cluster(sandbox, control_plane) as cluster:
                bench = Bench(options, home, sandbox, control_plane, cluster)
                results.append(bench.ours(options.deployments * factor))
                if len(results) == 1:
                    results.append(bench.kubectl())
    return results


def report(options: argparse.Namespace, ours: Result, kubectl: Result, larger: Result) -> None:
    print(f"{options.nodes} nodes. Each Deployment has {REPLICAS} replicas and a budget of {MIN_AVAILABLE}.", end=" ")
    print(f"A pod takes {options.pod_start:g} s to start and {options.pod_stop:g} s to stop.\n")
    print("| Drain | Pods | Seconds | Lowest budget margin | API requests | Peak memory |")
    print("|---|--:|--:|--:|--:|--:|")
    for row in (kubectl, ours, larger):
        memory = f"{row.peak_mib:.1f} MiB" if row.peak_mib else ""
        print(f"| {row.tool} | {row.pods} | {row.seconds:.1f} | {row.margin} | {row.requests} | {memory} |")
    print(f"\nOurs takes {ours.seconds / kubectl.seconds:.2f} of kubectl's time.", end=" ")
    print(f"At {options.factor} times the pods it makes {larger.requests / ours.requests:.1f} times the", end=" ")
    print(f"requests, in {larger.peak_mib / ours.peak_mib:.1f} times the memory.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--plugin", type=Path, default=paths.PLUGIN, help="the binary to measure")
    parser.add_argument("--nodes", type=int, default=20, help="in each group")
    parser.add_argument("--deployments", type=int, default=50, help=f"of {REPLICAS} pods each")
    parser.add_argument("--factor", type=int, default=10, help="how many times the pods the larger run has")
    parser.add_argument("--pod-start", type=float, default=2, help="seconds until a pod is Ready")
    parser.add_argument("--pod-stop", type=float, default=1, help="seconds that a pod takes to terminate")
    parser.add_argument("--deadline", type=int, default=900, help="seconds after which any one step gives up")
    options = parser.parse_args()
    paths.PLUGIN = options.plugin.resolve(strict=True)
    plugin.CALL_DEADLINE_SECONDS = options.deadline + 60

    # Leave through the `with` blocks, which end the processes and remove the folder.
    for interruption in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(interruption, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="nodegroup-bench-") as folder:
        clear_own_environment(Path(folder))
        results = measure(options, Path(folder))
    report(options, *results)
    if any(result.margin < 0 for result in results):
        sys.exit("A budget was broken.")


if __name__ == "__main__":
    main()
