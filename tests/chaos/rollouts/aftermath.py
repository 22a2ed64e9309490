"""Judges what an attempt leaves in the cloud, in the cluster and in state."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from chaos.rollouts.manifests import short_of_pods
from chaos.rollouts.oracle import Finding
from chaos.rollouts.stage import Stage
from chaos.rollouts.story import Pool, Story
from support.clouds.cloud import MARKER_PREFIX
from support.sandbox import Group
from support.workloads import HOSTNAME, ZONE

EXPIRING_MARKS = {f"{MARKER_PREFIX}leaving", f"{MARKER_PREFIX}teardown"}
DRAINING = f"{MARKER_PREFIX}draining"
MOST_EVICTIONS_PER_POD = 8


def strays(stage: Stage) -> set[str]:
    """The groups that no stack holds."""
    held = {entry.id for stack in stage.stacks for _, entry in stack.entries()}
    return {group.id for group in stage.sandbox.groups() if group.id not in held}


def check_groups(stage: Stage, known_strays: set[str]) -> Iterator[Finding]:
    for stray in strays(stage) - known_strays:
        yield Finding("way back", f"no stack holds {stray}")
    living = {group.id for group in stage.sandbox.groups()} - stage.deleted_groups()
    for stack in stage.stacks:
        counts = Counter(
            name for name, _ in {(key[1], entry.id) for key, entry in stack.entries() if entry.id in living}
        )
        yield from (Finding("way back", f"{name} has {count} groups") for name, count in counts.items() if count > 2)


def check_in_use(stage: Stage, pools: tuple[Pool, ...]) -> Iterator[Finding]:
    """The groups of these pools live."""
    living = {group.id for group in stage.sandbox.groups()} - stage.deleted_groups()
    for pool in pools:
        if stage.id_of(pool) not in living:
            yield Finding("used groups stay", f"the program uses {pool.name}, and its group is deleted")


def check_undone(stage: Stage, *, after_kill: bool) -> Iterator[Finding]:
    cluster, deleted = stage.cluster, stage.deleted_groups()
    # A Create gives back surplus machines through a drain. If it is killed then, no later run is told of its group.
    unheld = strays(stage) if after_kill else set()
    out_of_reach = {node for group in stage.sandbox.groups() if group.id in unheld for node in group.nodes}
    for node, marks in cluster.marks().items():
        if node in out_of_reach:
            continue
        if left := [mark for mark in marks if not (after_kill and mark in EXPIRING_MARKS)]:
            yield Finding("nothing is left", f"{node} has {left}")
    for name, node in cluster.nodes().items():
        if missing := {HOSTNAME, ZONE} - node["metadata"]["labels"].keys():
            yield Finding("nothing is left", f"{name} lacks {sorted(missing)}")
    if released := cluster.released():
        yield Finding("nothing is left", f"{sorted(released)} are still released")

    groups = {group.id: group for group in stage.sandbox.groups() if group.id not in deleted}
    for stack in stage.stacks:
        for (_, name), entry in stack.entries():
            group = groups.get(entry.id)
            # An update that stops may have sent the new bounds already.
            declared = [pool.bounds[1] for pool in stage.story.after if pool.name == name]
            if group and entry.inputs.get("maxSize") and _is_frozen(group, {entry.inputs["maxSize"], *declared}):
                yield Finding("nothing is left", f"{group.name} is frozen between {group.min} and {group.max}")
            if group and DRAINING in group.labels:
                yield Finding("nothing is left", f"{group.name} has the label {DRAINING}")


def _is_frozen(group: Group, maxima: set[int]) -> bool:
    """Some clouds have a switch besides the bounds."""
    switched_off = {
        "aks": not group.raw.get("properties", {}).get("enableAutoScaling"),
        "scaleway": not group.raw.get("autoscaling"),
        "duplo": not group.raw.get("spec", {}).get("enableClusterAutoscaler"),
    }
    return group.min > 1 or group.max not in maxima or switched_off.get(group.cloud, False)


def check_as_declared(stage: Stage, *, reverted: bool) -> Iterator[Finding]:
    """After a success the cloud has what the program says, and a preview after a refresh is empty."""
    story = stage.story
    pools = story.reverted if reverted else story.after
    for pool in pools:
        group, sizes = stage.sandbox.group(stage.id_of(pool)), _final_sizes(story, pool, reverted=reverted)
        if len(group.nodes) not in sizes or group.size != len(group.nodes):
            found = f"{len(group.nodes)} machines and the size {group.size}"
            yield Finding("ends as declared", f"{pool.name} has {found}, and should have one of {list(sizes)}")
        if pool.autoscaled and (group.min, group.max) != pool.bounds:
            yield Finding("ends as declared", f"{pool.name} is between {group.min} and {group.max}, not {pool.bounds}")
        if any(taint["effect"] == "NoExecute" for taint in group.taints) != pool.no_execute:
            yield Finding("ends as declared", f"{pool.name} has the taints {group.taints}")
        if pool.version in ("current", "cluster") and stage.cloud.current_version not in group.version:
            yield Finding("ends as declared", f"{pool.name} is at {group.version}")
    for report in stage.run(pools, preview=True, refresh=True) if pools else ():
        for line in report.errors + report.changes:
            yield Finding("ends as declared", f"the preview after a refresh has: {line}")


def _final_sizes(story: Story, pool: Pool, *, reverted: bool) -> range:
    if not pool.autoscaled or (story.updates and not reverted):
        return range(pool.size, pool.size + 1)
    # A group may be grown for its pods, and only its autoscaler gives back what a reverted shrink has removed.
    least = min(each.size for each in (pool, *story.after) if each.name == pool.name)
    return range(least, pool.bounds[1] + 1)


def check_back(stage: Stage, rule: str, seconds: float) -> Iterator[Finding]:
    """Every workload soon has all its pods. One that tolerates everything cannot be kept off a bad node."""

    def short() -> list[str]:
        return [each.name for each in short_of_pods(stage.story, stage.cluster) if not each.tolerates_all]

    with suppress(TimeoutError):
        stage.cluster.wait_until(lambda: not short(), seconds)
    if names := short():
        yield Finding(rule, f"{names} still lack Ready pods after {seconds} s")


def check_calls(stage: Stage, attempts: int) -> Iterator[Finding]:
    """By the audit log."""
    refused = {f"{call.verb} {call.resource}" for call in stage.cluster.calls() if call.status == 403}
    if refused:
        yield Finding("documented access", f"the provider asked to {sorted(refused)}")
    evictions = Counter(call.name.split("-")[0] for call in stage.cluster.evictions())
    for workload in stage.story.workloads:
        allowed = 0 if workload.kind == "DaemonSet" else MOST_EVICTIONS_PER_POD * workload.replicas * attempts
        if evictions[workload.name] > allowed:
            yield Finding("no needless eviction", f"{workload.name} had {evictions[workload.name]} evictions")
