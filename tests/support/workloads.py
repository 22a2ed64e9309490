"""Workloads in one namespace. Each one's pods have the label `app` with its name; `spec` adds to their PodSpec.

`annotations` in a `spec` go to the pods' metadata.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from support.kubernetes_api import KubernetesApi, Object, is_ready, name_of

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
DISK_DRIVER = "disks.example.com"


class Workloads:
    def __init__(self, api: KubernetesApi, namespace: str) -> None:
        self._api = api
        self.namespace = namespace
        self.replicas: dict[str, int] = {}
        """How many pods each workload should have, but for DaemonSets."""

    def deployment(
        self, name: str, replicas: int, *, min_available: int | None = None, strategy: Object | None = None, **spec: Any
    ) -> None:
        """`min_available` adds a budget, named `<name>-budget`."""
        self._controller("deployments", name, {"replicas": replicas, "strategy": strategy}, spec)
        if min_available is not None:
            self.budget(f"{name}-budget", name, minAvailable=min_available)

    def stateful_set(self, name: str, replicas: int, *, min_available: int | None = None, **spec: Any) -> None:
        self._controller("statefulsets", name, {"replicas": replicas, "serviceName": name}, spec)
        if min_available is not None:
            self.budget(f"{name}-budget", name, minAvailable=min_available)

    def job(self, name: str, *, retries: int, **spec: Any) -> None:
        """One pod, which runs until `finish`."""
        template = _template(name, spec | {"restartPolicy": "Never"})
        self._api.create("jobs", self.namespace, name, spec={"backoffLimit": retries, "template": template})
        self.replicas[name] = 1

    def adopt(self, name: str, replicas: int = 1) -> None:
        """Give what `pod` began a ReplicaSet, whose next pod is not tied to a node."""
        self._controller("replicasets", name, {"replicas": replicas}, {})

    def daemon_set(self, name: str, **spec: Any) -> None:
        self._controller("daemonsets", name, {}, spec)

    def pod(self, name: str, *, metadata: Object | None = None, **spec: Any) -> None:
        """A pod that has no controller."""
        template = _template(name, spec)
        template["metadata"] |= metadata or {}
        self._api.create("pods", self.namespace, name, **template)
        self.replicas[name] = 1

    def finish(self, name: str, phase: str) -> None:
        """End what `pod` or `job` began, as Succeeded or Failed."""
        status = {"phase": phase, "conditions": [{"type": "Ready", "status": "False"}]}
        for pod in self.pods(name):
            self._api.patch("pods", self.namespace, f"{name_of(pod)}/status", status=status)
        del self.replicas[name]

    def make_unready(self, pod: Object) -> None:
        """As if its readiness probe had been failing for a minute. `are_settled` then expects a replica less."""
        condition = {"type": "Ready", "status": "False", "lastTransitionTime": timestamp(seconds_ago=60)}
        self._api.patch("pods", self.namespace, f"{name_of(pod)}/status", status={"conditions": [condition]})
        self.replicas[pod["metadata"]["labels"]["app"]] -= 1

    def budget(self, name: str, app: str, **limit: int | str) -> None:
        """`limit` is `minAvailable` or `maxUnavailable`."""
        self._api.create("poddisruptionbudgets", self.namespace, name, spec={"selector": _selector(app), **limit})

    def zonal_volume(self, name: str, zone: str, label: str = ZONE) -> Object:
        """A claim that is bound to a disk in one zone. Returns the entry for a PodSpec's `volumes`."""
        shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
        in_zone = {"matchExpressions": [{"key": label, "operator": "In", "values": [zone]}]}
        disk = {
            "capacity": {"storage": "1Gi"},
            "csi": {"driver": DISK_DRIVER, "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [in_zone]}},
        }
        claim = {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": name}
        self._api.create("persistentvolumes", None, name, spec=shared | disk)
        self._api.create("persistentvolumeclaims", self.namespace, name, spec=shared | claim)
        return {"name": name, "persistentVolumeClaim": {"claimName": name}}

    def pods(self, app: str | None = None) -> list[Object]:
        return self._api.items("pods", self.namespace, labelSelector=f"app={app}" if app else "app")

    def placement(self, app: str | None = None) -> dict[str, str]:
        """The node of each pod that is Ready, by the pod's name."""
        return {name_of(pod): pod["spec"]["nodeName"] for pod in self.pods(app) if is_ready(pod)}

    def are_settled(self) -> bool:
        """Every replica is Ready, and every budget knows it."""
        ready = [pod["metadata"]["labels"] for pod in self.pods() if is_ready(pod)]

        def count(selector: Object) -> int:
            return sum(selector["matchLabels"].items() <= labels.items() for labels in ready)

        return all(count(_selector(app)) == replicas for app, replicas in self.replicas.items()) and all(
            budget["status"].get("observedGeneration") == budget["metadata"]["generation"]
            and budget["status"]["currentHealthy"] == count(budget["spec"]["selector"])
            for budget in self._api.items("poddisruptionbudgets", self.namespace)
        )

    def _controller(self, kind: str, name: str, own: Object, spec: Object) -> None:
        content = own | {"selector": _selector(name), "template": _template(name, spec)}
        self._api.create(kind, self.namespace, name, spec=content)
        if "replicas" in own:
            self.replicas[name] = own["replicas"]


def needing(**resources: str) -> Object:
    """The part of a PodSpec that asks for `cpu`, `memory` or `gpu`."""
    amounts = {"nvidia.com/gpu" if name == "gpu" else name: amount for name, amount in resources.items()}
    return {"containers": [{"name": "main", "image": "none", "resources": {"limits": amounts}}]}


def one_per_node(app: str) -> Object:
    """The part of a PodSpec that keeps a workload's pods apart."""
    return apart_from(app, HOSTNAME)


def apart_from(app: str, topology: str) -> Object:
    """The part of a PodSpec that shares no node, or no zone, with a workload's pods."""
    apart = [{"labelSelector": _selector(app), "topologyKey": topology}]
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}}


def spread_over(topology: str, app: str, **options: str) -> Object:
    """The part of a PodSpec that is a hard topology spread."""
    rule = {"maxSkew": 1, "topologyKey": topology, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [rule | {"labelSelector": _selector(app)} | options]}


def timestamp(*, seconds_ago: float) -> str:
    return (datetime.now(UTC) - timedelta(seconds=seconds_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


def _selector(app: str) -> Object:
    return {"matchLabels": {"app": app}}


def _template(app: str, spec: Object) -> Object:
    spec = needing(cpu="50m", memory="32Mi") | spec
    return {"metadata": {"labels": {"app": app}, "annotations": spec.pop("annotations", {})}, "spec": spec}
