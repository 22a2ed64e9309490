"""The steps of a lifecycle, for all groups at once: through our plugin over gRPC, or through OpenTofu and the peer.

Each step has a provider process of its own, as under either engine. Neither refreshes before it changes something.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from bench.provider import processes
from bench.provider.stage import (
    CLOUDS_BY_NAME,
    GROWN_NODES,
    NODES,
    SUBNETS,
    Row,
    Stage,
    aks_cluster,
    count_requests,
    group_inputs,
    group_names,
)
from support import sandbox_gke, tofu
from support.engine import Engine
from support.resource import Resource
from support.sandbox_eks import CLUSTER, NODE_ROLE_ARN

STEPS = ("create", "refresh", "update", "delete")
NODES_AFTER = {"create": NODES, "refresh": NODES, "update": GROWN_NODES}
PEERS = {"eks": "aws", "gke": "google", "aks": "azurerm"}
MEMORY_SAMPLE_SECONDS = 0.1


@dataclass
class Done:
    peak_mib: float = 0
    cpu_seconds: float | None = None
    returned: dict[str, float] = field(default_factory=dict)
    """When the provider was done with each group, by id, in Unix time."""


class Ours:
    def __init__(self, stage: Stage, cloud: str, groups: int) -> None:
        self.cloud = cloud
        self.engine = Engine(stage.environment)
        self.resources = [Resource(self.engine, name) for name in group_names(groups)]

    def preview(self, step: str) -> None:
        """What `pulumi up` does first, in a process of its own."""
        self.engine.together(*(partial(each.preview, self._inputs(step, each)) for each in self.resources))

    def take(self, step: str) -> Done:
        with self.engine.command(runs_program=True) as plugin:
            returned = self.engine.together(*(partial(self._take, step, resource) for resource in self.resources))
            pid = plugin.process.pid
            return Done(processes.peak_mib(pid), processes.cpu_seconds(pid), dict(returned))

    def _take(self, step: str, resource: Resource) -> tuple[str, float]:
        if step == "delete":
            id = resource.id
            resource.destroy()
            return id, time.time()
        run = resource.refresh() if step == "refresh" else resource.up(self._inputs(step, resource))
        assert run.operation == ("same" if step == "refresh" else step), run
        return resource.id, time.time()

    def _inputs(self, step: str, resource: Resource) -> dict[str, Any]:
        return group_inputs(self.cloud, NODES_AFTER[step], self.resources.index(resource))


class Peer:
    def __init__(self, stage: Stage, cloud: str, groups: int, module: tofu.Tofu) -> None:
        self.sandbox, self.cloud, self.groups, self.module = stage.sandbox, cloud, groups, module
        self.ids: dict[str, str] = {}

    def preview(self, step: str) -> None:
        """`apply` makes its own plan."""

    def take(self, step: str) -> Done:
        if step in NODES_AFTER:
            (self.module.directory / "main.tf.json").write_text(json.dumps(self._resources(NODES_AFTER[step])))
        flags = {"refresh": ["-refresh-only"], "delete": ["-destroy", "-refresh=false"]}.get(step, ["-refresh=false"])
        peak_mib, messages = self._apply(flags)
        self.ids |= {group.name: group.id for group in self.sandbox.groups()}
        returned = {
            self.ids[each["hook"]["resource"]["resource_key"]]: datetime.fromisoformat(each["@timestamp"]).timestamp()
            for each in messages
            if each["type"] in ("apply_complete", "refresh_complete") and each["hook"].get("action", step) == step
        }
        assert len(returned) == self.groups, f"OpenTofu did not {step} every group: {messages[-3:]}"
        return Done(peak_mib, returned=returned)

    def _apply(self, flags: list[str]) -> tuple[float, list[dict[str, Any]]]:
        """The provider's peak memory, without OpenTofu's, and OpenTofu's messages."""
        command = [tofu.TOFU, "apply", "-auto-approve", "-json", f"-parallelism={self.groups}", *flags]
        place = {"cwd": self.module.directory, "env": self.module.environment, "stdin": subprocess.DEVNULL}
        deadline, peak_mib = time.monotonic() + tofu.COMMAND_DEADLINE_SECONDS, 0.0
        with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stdout=log, **place) as process:
            while process.poll() is None:
                for child in processes.children(process.pid):
                    peak_mib = max(peak_mib, processes.peak_mib(child, "terraform-prov"))
                if time.monotonic() > deadline:
                    processes.kill_descendants(process.pid)
                    process.kill()
                time.sleep(MEMORY_SAMPLE_SECONDS)
            log.seek(0)
            lines = log.readlines()
        assert process.returncode == 0, "".join(lines[-5:])
        return peak_mib, [json.loads(line) for line in lines]

    def _resources(self, nodes: int) -> dict[str, Any]:
        machine, labels = CLOUDS_BY_NAME[self.cloud].instance_types[0], {"tier": "web"}
        each = {"for_each": dict.fromkeys(group_names(self.groups), True)}
        if self.cloud == "gke":
            pool = {"name": "${each.key}", "cluster": sandbox_gke.CLUSTER_ID, "node_count": nodes}
            pool["node_config"] = {"machine_type": machine, "labels": labels}
            return {"resource": {"google_container_node_pool": {"groups": each | pool}}}
        if self.cloud == "aks":
            each = {"for_each": {name: aks_cluster(number) for number, name in enumerate(group_names(self.groups))}}
            pool = {"name": "${each.key}", "kubernetes_cluster_id": "${each.value}", "node_count": nodes}
            pool |= {"vm_size": machine, "node_labels": labels}
            return {"resource": {"azurerm_kubernetes_cluster_node_pool": {"groups": each | pool}}}
        group = {"node_group_name": "${each.key}", "cluster_name": CLUSTER, "node_role_arn": NODE_ROLE_ARN}
        group |= {"subnet_ids": SUBNETS, "instance_types": [machine], "labels": labels}
        group["scaling_config"] = {"min_size": nodes, "desired_size": nodes, "max_size": nodes}
        return {"resource": {"aws_eks_node_group": {"groups": each | group}}}


def subjects(clouds: list[str]) -> list[tuple[str, str]]:
    """Each cloud with `ours`, and with `peer` where one can be installed."""
    return [(cloud, who) for cloud in clouds for who in ("ours", "peer") if who == "ours" or cloud in PEERS]


@contextmanager
def driver_of(stage: Stage, cloud: str, who: str, groups: int) -> Iterator[Ours | Peer]:
    if who == "ours":
        yield Ours(stage, cloud, groups)
        return
    with tofu.offline_tofu(stage.home, PEERS[cloud], stage.environment) as module:
        yield Peer(stage, cloud, groups, module)


def observe(stage: Stage, take: Callable[[], Done]) -> Row:
    """Take a step, and tell what it cost. `operations` has how long the cloud took, and how much later it returned."""
    stage.sandbox.clear_log()
    began = time.monotonic()
    done = take()
    row = {"seconds": time.monotonic() - began, "peak_mib": done.peak_mib, "cpu_seconds": done.cpu_seconds}
    started = {event.group: event.time for event in stage.sandbox.events("operation_started")}
    ended = {event.group: event.time for event in stage.sandbox.events("operation_succeeded")}
    operations = [{"seconds": end - started[id], "delay": done.returned[id] - end} for id, end in ended.items()]
    return row | count_requests(stage.sandbox.requests()) | {"operations": operations}
