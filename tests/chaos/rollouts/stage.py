"""One story's cloud, cluster and stacks, and the diary of what happened there."""

import itertools
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

from chaos.rollouts.manifests import NO_EXECUTE, POOL, TAINT, deploy
from chaos.rollouts.record import Recorder
from chaos.rollouts.stacks import Program, Report, Stack
from chaos.rollouts.story import Pool, Story
from chaos.world import Diary
from support.clouds import CLOUDS
from support.cluster import Cluster
from support.sandbox import Sandbox
from support.values import Properties
from support.workloads import ZONE

# Each replaces a group with one whose nodes are as large, so that a tight load stays tight.
OTHER_MACHINES: dict[str, dict[str, Any]] = {
    "eks": {"instanceTypes": ["m6i.large"]},
    "gke": {"capacityType": "SPOT"},
    "scaleway": {"instanceTypes": ["POP2-2C-8G"]},
    "aks": {"instanceTypes": ["Standard_D2s_v3"]},
    "duplo": {"instanceTypes": ["m6i.large"]},
}
TOGETHER_SECONDS = 0.05


class Stage:
    def __init__(
        self,
        story: Story,
        sandbox: Sandbox,
        cluster: Cluster,
        recorder: Recorder,
        environment: dict[str, str],
        diary: Diary,
    ) -> None:
        self.story, self.sandbox, self.cluster, self.recorder, self.diary = story, sandbox, cluster, recorder, diary
        self.cloud = next(cloud for cloud in CLOUDS if cloud.name == story.cloud)
        self.environment = environment
        self.stacks = [Stack(environment) for _ in range(1 + max(pool.stack for pool in story.before))]
        self.loose_nodes = 0
        self._zone = ""

    def note(self, line: str, count: str | None = None) -> None:
        self.diary.entries.append((time.time(), line))
        if count:
            self.diary.counts[count] += 1

    def build(self) -> None:
        """Brings up the cluster as it is before the change."""
        story, kubelets = self.story, self.cluster.kubelets
        self.sandbox.set_durations(create=0, update=0.1, delete=0.2, termination=0.1)
        if story.neighbour == "foreign group":
            self.cloud.create_outside(self.sandbox, "foreign")
        if story.neighbour == "autoscaler without groups" and story.cloud == "eks":
            self.sandbox.eks.put_cluster(auto_mode=True)
        if story.neighbour == "autoscaler without groups" and story.cloud == "gke":
            self.sandbox.gke.put_cluster(auto_provisioning=True)
        if story.cloud == "aks":
            # The sandbox's System pool has no nodes, and would pass for a group whose nodes are on their way.
            provisions = story.neighbour == "autoscaler without groups"
            self.sandbox.aks.put_cluster(system_pool=False, auto_provisioning=provisions)
        with self.cloud.before_cluster_upgrade(self.sandbox) if story.change == "upgrade" else nullcontext():
            errors = [error for report in self.run(story.before) for error in report.errors]
        assert not errors, f"the first groups could not be created: {errors}"
        for pool in story.before:
            if not pool.declares_size:
                self.sandbox.autoscale(self.id_of(pool), pool.size)
        self.cluster.wait_for_nodes()

        # Every group that has a node has one in its first zone.
        self._zone = self.sandbox.groups()[0].zones[0]
        deploy(story, self.cluster, self._zone)
        if story.neighbour == "loose nodes":
            names = {self.add_loose_node(), self.add_loose_node()}
            self.cluster.wait_until(lambda: names <= self.cluster.nodes().keys())
        self.sandbox.set_durations(create=0.3)
        kubelets.set_first_zone(story.first_zone)
        kubelets.set_durations(**story.durations)
        self.set_quota(beside=set())

    def set_quota(self, beside: set[str]) -> None:
        """The story's quota, and as much again as these groups ask for."""
        if self.story.quota:
            extra = sum(group.size for group in self.sandbox.groups() if group.id in beside)
            self.sandbox.set_quota(self.story.quota + extra)

    def add_loose_node(self) -> str:
        self.loose_nodes += 1
        return self.cluster.kubelets.add_loose_node({ZONE: self._zone})

    def run(self, pools: tuple[Pool, ...], **how: bool) -> list[Report]:
        """The command of each stack, all at once."""
        programs: dict[int, Program] = defaultdict(dict)
        for pool in pools:
            programs[pool.stack][pool.provider, pool.name] = self.inputs(pool)
        with ThreadPoolExecutor(len(self.stacks)) as threads:
            runs = [threads.submit(stack.run, programs[number], **how) for number, stack in enumerate(self.stacks)]
            return [run.result() for run in runs]

    def inputs(self, pool: Pool) -> Properties:
        bounds = dict(zip(("minSize", "maxSize"), pool.bounds, strict=True)) if pool.autoscaled else {}
        surge = {"maxSurge": pool.max_surge} | ({"maxUnavailable": 1} if pool.max_surge == 0 else {})
        versions = {"older": self.cloud.older_version, "current": self.cloud.current_version}
        return self.cloud.inputs(
            desiredSize=pool.size if pool.declares_size else None,
            labels={POOL: pool.label},
            taints=[TAINT] * self.story.tainted + [NO_EXECUTE] * pool.no_execute or None,
            version=versions.get(pool.version, pool.version),
            upgrade=None if pool.max_surge is None else surge,
            drain=self.story.new_pod_first and {"newPodFirst": self.story.new_pod_first},
            **bounds,
            **(OTHER_MACHINES[self.story.cloud] if pool.other_machines else {}),
        )

    def id_of(self, pool: Pool) -> str | None:
        current = self.stacks[pool.stack].states[pool.provider, pool.name].current
        return current and current.id

    def deleted_groups(self) -> set[str]:
        """Those whose delete has at least begun."""
        return {event.group for event in self.sandbox.events("operation_started") if event.subject == "delete"}

    def removals(self) -> list[frozenset[str]]:
        """The machines that went together, which the sandbox logs one after another."""
        batches: list[set[str]] = []
        for previous, event in itertools.pairwise(self.sandbox.events()):
            if event.kind == "node_removed":
                is_same = (previous.kind, previous.group) == (event.kind, event.group)
                if not is_same or event.time - previous.time > TOGETHER_SECONDS:
                    batches.append(set())
                batches[-1].add(event.subject)
        return [frozenset(batch) for batch in batches]

    def machine_counts(self, without: set[str]) -> tuple[int, ...]:
        """After each launch and removal since the first groups had their machines, `without` those of some groups."""
        signs = {"node_added": 1, "node_removed": -1}
        steps = [signs[each.kind] for each in self.sandbox.events() if each.kind in signs and each.group not in without]
        return tuple(itertools.accumulate(steps))[sum(pool.size for pool in self.story.before) :]

    def wait_for_rest(self) -> None:
        """Until the cloud has finished what it has begun, and Kubernetes knows which machines are gone."""

        def is_at_rest() -> bool:
            events, groups = self.sandbox.events(), self.sandbox.groups()
            running = Counter(event.group for event in events if event.kind == "operation_started")
            running -= Counter(e.group for e in events if e.kind in ("operation_succeeded", "operation_failed"))
            # An operation that waits for quota ends only when a later command makes room.
            is_busy = any(g.id in running and not (self.story.quota and len(g.nodes) < g.size) for g in groups)
            launched = {event.subject for event in events if event.kind == "node_added"}
            gone = {event.subject for event in events if event.kind == "node_removed"}
            terminating = launched - gone - {node for group in groups for node in group.nodes}
            return not is_busy and not terminating and gone.isdisjoint(self.cluster.nodes())

        self.cluster.wait_until(is_at_rest)
