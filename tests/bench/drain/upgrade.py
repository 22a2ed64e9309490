"""A whole upgrade of a loaded group, beside the time computed for its cloud's own roll, and its cost at two sizes."""

import sys
import threading
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.drain.fleet import fleet
from bench.drain.rolls import EKS_PAUSE_SECONDS, ROLLS, Roll, Times
from bench.drain.stage import Options, fresh_stage, print_table, side_by_side, verdict
from bench.provider.processes import peak_mib
from support.clouds import CLOUDS
from support.control_plane import CLOUD_USER
from support.engine import Engine
from support.environment import cleared_environment
from support.resource import Resource
from support.sandbox_eks import PRIVATE_SUBNETS
from support.workloads import needing

PODS_PER_NODE = 4
POD_CPU = "300m"
"""Four of these take 60% of a machine with 2 CPUs."""
DEFAULT_TARGET, SURGE_TARGET = 0.2, 1.0


@dataclass(frozen=True)
class Case:
    cloud: str
    nodes: int
    surge: int | None
    """Extra machines, over all zones."""


@dataclass(frozen=True)
class Result:
    case: Case
    seconds: float
    extra_machines: int
    broken_budgets: int
    cloud_requests: int
    kubernetes_requests: int
    peak_mib: float
    default_roll: Roll
    equal_roll: Roll
    """The cloud's roll with the case's surge."""


def played_times(options: Options) -> Times:
    return Times(*(seconds / options.speed for seconds in options.times), options.speed)


def measure(options: Options, folder: Path, case: Case, together: threading.Barrier) -> Result:
    cloud, times = next(cloud for cloud in CLOUDS if cloud.name == case.cloud), played_times(options)
    apps = {app.name: app for app in fleet(case.nodes * PODS_PER_NODE, with_rules=False)}
    with fresh_stage(folder) as stage:
        cluster, sandbox = stage.cluster, stage.sandbox
        environment = cleared_environment(stage.home, sandbox.url)
        del environment["NODEGROUP_DRAIN_MODE"]
        engine = Engine(environment)
        resource = Resource(engine)
        inputs = cloud.inputs(desiredSize=case.nodes, drain={"timeout": f"{options.deadline}s"})
        if case.cloud == "eks":
            # In three zones its own roll takes six extra machines, as our second case does.
            inputs["eks"]["subnetIds"] = PRIVATE_SUBNETS
        with cloud.before_cluster_upgrade(sandbox):
            resource.up(inputs | {"version": cloud.older_version})
        old = sandbox.group()
        if case.surge:
            # GKE counts a surge in each zone.
            inputs["upgrade"] = {"maxSurge": case.surge // len(old.zones) if case.cloud == "gke" else case.surge}

        cluster.wait_for_nodes()
        for app in apps.values():
            cluster.workloads.deployment(app.name, app.replicas, **needing(cpu=POD_CPU))
            cluster.workloads.budget(app.name, app.name, maxUnavailable=app.max_unavailable)
        cluster.settle(options.deadline)
        held = {node: [] for node in old.nodes}
        for pod in cluster.workloads.pods():
            held[pod["spec"]["nodeName"]].append(apps[pod["metadata"]["labels"]["app"]])
        cluster.kubelets.set_durations(node_start=times.boot, pod_start=times.pod_start, pod_stop=times.pod_stop)
        sandbox.set_durations(delete=times.termination, termination=times.termination)

        together.wait(options.deadline)
        started = time.monotonic()
        with engine.command(runs_program=True) as provider:
            resource.up(inputs | {"version": cloud.current_version})
            seconds, memory = time.monotonic() - started, peak_mib(provider.process.pid)
        print(f"{case}: {seconds:.1f} s", file=sys.stderr)

        new = sandbox.group()
        assert new.version.startswith(cloud.current_version), new
        assert len(set(new.nodes) - set(old.nodes)) == case.nodes, new
        lowest = cluster.lowest_ready()
        roll = partial(ROLLS[case.cloud], list(held.values()), len(old.zones), times)
        return Result(
            case,
            seconds,
            extra_machines=sandbox.most_machines(case.nodes) - case.nodes,
            broken_budgets=sum(lowest[app.name] < app.replicas - app.max_unavailable for app in apps.values()),
            cloud_requests=len(sandbox.requests()),
            kubernetes_requests=sum(call.user == CLOUD_USER for call in cluster.calls()),
            peak_mib=memory,
            default_roll=roll(None),
            equal_roll=roll(case.surge),
        )


def run(options: Options, folder: Path) -> bool:
    """Prints the tables, and says whether every target holds."""
    cases = [Case(cloud, options.upgraded, surge) for cloud in options.clouds for surge in (None, options.surge)]
    results = side_by_side(partial(measure, options, folder), cases, in_turn=options.in_turn)
    all_hold = report_times(options, results)
    if options.factor > 1:
        larger = Case(options.clouds[0], options.upgraded * options.factor, None)
        all_hold &= report_costs(options, results[0], measure(options, folder, larger, threading.Barrier(1)))
    return all_hold


def report_times(options: Options, results: list[Result]) -> bool:
    rows, all_hold = [], True
    for each in results:
        surge, roll = each.case.surge, each.equal_roll
        ratio, target = each.seconds / roll.seconds, SURGE_TARGET if surge else DEFAULT_TARGET
        holds = ratio <= target and not each.broken_budgets and each.extra_machines <= (surge or each.case.nodes)
        all_hold &= holds
        ours = [f"A surge of {surge}" if surge else "Default", f"{each.seconds:.1f} s", each.extra_machines]
        theirs = [f"{roll.seconds:.1f} s", roll.extra_machines, f"{ratio:.2f}", f"{target:g}"]
        to_default = f"{each.seconds / each.default_roll.seconds:.2f}"
        rows.append([each.case.cloud, *ours, *theirs, to_default, each.broken_budgets, verdict(holds)])

    boot, pod_start, pod_stop, termination = options.times
    speed = "in real time" if options.speed == 1 else f"{options.speed:g} times faster, and our own polls are not"
    print(
        f"## Upgrade\n\n{options.upgraded} nodes with {options.upgraded * PODS_PER_NODE} pods under budgets. A machine"
        f" boots in {boot:g} s and terminates in {termination:g} s; a pod starts in {pod_start:g} s and stops in"
        f" {pod_stop:g} s. These times, and EKS's pause of {EKS_PAUSE_SECONDS} s, are played {speed}."
        " Our time is that of a whole `up`, until the old group is gone. The"
        " cloud's is computed: at its defaults, or with the same surge. The runs go"
        f" {'in turn' if options.in_turn else 'side by side'}.\n"
    )
    header = ["Cloud", "Case", "Ours", "Extra machines", "The cloud's roll", "Extra machines", "Ratio", "At most"]
    print_table([*header, "Ratio to its default roll", "Budgets broken", "Holds"], rows)
    return all_hold


def report_costs(options: Options, small: Result, large: Result) -> bool:
    costs = {
        "Requests to the cloud": (small.cloud_requests, large.cloud_requests),
        "Requests to Kubernetes": (small.kubernetes_requests, large.kubernetes_requests),
        "Peak memory in MiB": (round(small.peak_mib, 1), round(large.peak_mib, 1)),
    }
    ratios = {what: more / fewer for what, (fewer, more) in costs.items()}
    print(
        f"\nThe default upgrade on {large.case.cloud}, at {options.factor} times the nodes and pods. It took"
        f" {large.seconds:.1f} s, and broke {large.broken_budgets} budgets.\n"
    )
    print_table(
        ["What", f"{small.case.nodes} nodes", f"{large.case.nodes} nodes", "Ratio", "At most", "Holds"],
        [
            [what, *costs[what], f"{it:.1f}", options.factor, verdict(it <= options.factor)]
            for what, it in ratios.items()
        ],
    )
    return max(ratios.values()) <= options.factor and not large.broken_budgets
