"""Draws a story from a seed."""

from dataclasses import replace
from random import Random

from chaos.rollouts.story import (
    BATCHES,
    BLUE,
    DOOMING,
    HEADROOM,
    SHRINKS,
    Attempt,
    Change,
    Cue,
    Fault,
    Layout,
    Load,
    Moment,
    Neighbour,
    Placement,
    Pool,
    Story,
    Workload,
    is_replacement,
)
from support.clouds import CLOUDS

CHANGES: dict[Change, int] = {
    "replace": 12,
    "replace two": 10,
    "upgrade": 7,
    "batches by quota": 7,
    "batches by maxSurge": 9,
    "remove": 5,
    "remove two": 4,
    "rename": 6,
    "grow and remove": 5,
    "shrink": 8,
    "lower maxSize": 6,
    "split": 7,
    "taint": 8,
    "destroy": 9,
}
NOT_ON_DUPLO: set[Change] = {"upgrade", *BATCHES}
"""Its groups have no version, and it removes no chosen machines."""
PLACEMENTS: tuple[Placement, ...] = (
    *("one pool", "architecture", "anti-affinity", "anti-affinity"),
    *("zone spread", "host spread", "zonal volume"),
)
NEIGHBOUR_NODES = 2
ROOM_PER_NODE = 1900
"""Millicores, less what a DaemonSet and Jobs take."""

Pools = tuple[Pool, ...]


def draw_story(seed: int) -> Story:
    random = Random(f"rollout {seed}")
    cloud = CLOUDS[seed % len(CLOUDS)].name
    changes = [change for change in CHANGES if cloud != "duplo" or change not in NOT_ON_DUPLO]
    [change] = random.choices(changes, [CHANGES[change] for change in changes])
    replaces = is_replacement(change, cloud)
    layout = _layout(random, change)
    neighbour, runs_program = _company(random, cloud) if change == "destroy" else (None, False)
    load = _load(random, change, neighbour)
    before, after = _pools(random, change, layout, load)
    # Only the removal is reverted: the group that grew stays as large.
    reverted = (before[0], *after) if change == "grow and remove" else before

    machines = sum(pool.size for pool in before)
    usable = sum(pool.size - (pool.max_surge == 0) for pool in after if not pool.no_execute)
    faults = _faults(random, change, replaces=replaces)
    workloads = _workloads(random, load, min(machines, usable or NEIGHBOUR_NODES), faults, can_pin=change != "destroy")
    if change == "taint":
        workloads = tuple(replace(each, tolerates_no_execute=random.random() < 0.35) for each in workloads)
    return Story(
        seed=seed,
        cloud=cloud,
        change=change,
        layout=layout,
        before=before,
        after=after,
        reverted=reverted,
        workloads=workloads,
        load=load,
        faults=faults,
        attempts=_attempts(random, change, faults, replaces=replaces),
        flap_at=_moment(random, ("start", "start", "cordon", "move", "move")),
        neighbour=neighbour,
        runs_program=runs_program,
        new_pod_first=random.choices((None, "ALWAYS", "NEVER"), (76, 14, 10))[0],
        tainted=random.random() < 0.2,
        # Only on EKS can the provider choose the zones of a successor that has fewer nodes than zones.
        first_zone=random.randrange(3) if cloud == "eks" and replaces else 0,
        quota=machines + random.choice((1, 2)) if change == "batches by quota" else None,
        durations={
            "node_start": random.choice((1.5, 3)) if "slow nodes" in faults else 0,
            "pod_start": random.choice((0.1, 0.3, 0.6)),
            "pod_stop": random.choice((0.05, 0.1, 0.3)),
        },
    )


def _layout(random: Random, change: Change) -> Layout:
    if change in ("rename", "grow and remove", "split"):
        return random.choice(("one provider", "one provider", "two providers"))
    if change in ("replace two", "remove", "remove two", "taint", "destroy"):
        return random.choice(("one provider", "two providers", "two stacks"))
    return "one provider"


def _company(random: Random, cloud: str) -> tuple[Neighbour | None, bool]:
    """What stands beside the groups of a destroy, and whether it runs the program."""
    neighbours: list[Neighbour | None] = [None, None, None, "loose nodes", "foreign group"]
    neighbour = random.choice(neighbours + ["autoscaler without groups"] * 3 * (cloud in ("eks", "gke", "aks")))
    return neighbour, neighbour is None and random.random() < 0.25


def _load(random: Random, change: Change, neighbour: Neighbour | None) -> Load:
    special: dict[Change, list[Load]] = {"replace": ["tight"], "rename": ["tight"], "remove": ["overfull"] * 2}
    special |= {"shrink": ["snug", "overfull"], "lower maxSize": ["snug"], "split": ["snug"] * 3}
    if neighbour == "autoscaler without groups":
        return "roomy"
    return random.choice(["roomy", "roomy", "roomy", "roomy", "snug", *special.get(change, [])])


def _pools(random: Random, change: Change, layout: Layout, load: Load) -> tuple[Pools, Pools]:
    def pool(name: str, *sizes: int, **place: int) -> Pool:
        size = {"tight": 2, "overfull": 1}.get(load) or random.choice(sizes)
        return Pool(name, name, size, autoscaled=random.random() < 0.5, **place)

    apart = {"two providers": {"provider": 1}, "two stacks": {"stack": 1}}.get(layout, {})
    blue, green, spare = pool(BLUE, 1, 2, 2, 3), pool("green", 1, 2, **apart), pool("spare", 1, 2)
    bystanders = (spare,) if random.random() < 0.25 else ()
    new_blue, new_green = (replace(each, other_machines=True) for each in (blue, green))
    match change:
        case "replace":
            return (blue, *bystanders), (new_blue, *bystanders)
        case "replace two":
            return (blue, green, *bystanders), (new_blue, new_green, *bystanders)
        case "upgrade":
            upgraded = replace(blue, version=random.choice(("current", "cluster")))
            return (replace(blue, version="older"), *bystanders), (upgraded, *bystanders)
        case "batches by quota" | "batches by maxSurge":
            surge = random.choice((0, 1, 1, 2)) if change == "batches by maxSurge" else None
            old = replace(blue, size=random.choice((3, 3, 4)), max_surge=surge)
            return (old, *bystanders), (replace(old, other_machines=True), *bystanders)
        case "shrink" if load == "overfull":
            return (Pool(BLUE, BLUE, 2),), (Pool(BLUE, BLUE, 1),)
        case "shrink":
            large, small = _shrink(random, blue, random.randint(1, 3))
            return (large, *bystanders), (small, *bystanders)
        case "lower maxSize":
            large, small = _shrink(random, replace(blue, autoscaled=True, declares_size=False), random.randint(2, 3))
            return (large, *bystanders), (replace(small, most=small.size), *bystanders)
        case "split":
            large, small = _shrink(random, blue, green.size)
            return (large,), (small, replace(green, size=large.size - small.size))
        case "taint":
            return (blue, green), (replace(blue, no_execute=True), green)
        case "remove":
            return (blue, green), (green,)
        case "remove two":
            return (blue, green, spare), (spare,)
        case "rename":
            return (blue, *bystanders), (replace(blue, name="azure", **apart), *bystanders)
        case "grow and remove":
            grown = replace(green, size=2, autoscaled=True)
            return (blue, replace(grown, size=0)), (grown,)
        case "destroy":
            return (blue, green) if apart or bystanders else (blue,), ()


def _shrink(random: Random, pool: Pool, size: int) -> tuple[Pool, Pool]:
    """The pool before and after it shrinks to `size`, with the same bounds if it is autoscaled."""
    before = size + random.randint(1, 3)
    large = replace(pool, size=before, most=before + HEADROOM if pool.autoscaled else None)
    return large, replace(large, size=size)


def _faults(random: Random, change: Change, *, replaces: bool) -> tuple[Fault, ...]:
    choices: list[Fault] = ["flapping node", "flapping node", "webhook down", "endless Job", "stuck Deployment"]
    if replaces or change in ("rename", "grow and remove", "split"):
        choices += ["slow nodes", "slow nodes", "nodes never Ready", "nodes never Ready", *["pods crash"] * 3]
    if replaces or change == "split":
        choices.append("create fails")
    faults = set(random.choices(choices, k=random.choice((0, 0, 1, 1, 1, 2))))
    return tuple(sorted(faults - {"pods crash"} if "nodes never Ready" in faults else faults))


def _workloads(
    random: Random, load: Load, nodes: int, faults: tuple[Fault, ...], *, can_pin: bool
) -> tuple[Workload, ...]:
    """They fit on so many `nodes` wherever the scheduler puts them, unless the load is tight or overfull."""
    if load in ("tight", "overfull"):
        large = Workload("ledger", "StatefulSet", millicores=1500, high_priority=load == "overfull")
        budget = random.choice((("minAvailable", 3), ("maxUnavailable", 1), None))
        services = [large, Workload("storefront", "Deployment", 4, budget, millicores=400)]
    else:
        names = ("storefront", "ledger", "search", "mailer")[: random.randint(2, 4)]
        services = [_service(random, name, nodes if load == "roomy" else None, can_pin=can_pin) for name in names]
    if load == "snug":
        pods = sum(service.replicas for service in services)
        services = [replace(each, millicores=nodes * ROOM_PER_NODE // (pods + nodes)) for each in services]

    others = []
    if "stuck Deployment" in faults:
        others.append(Workload("halfway", "Deployment", 2, millicores=1))
    if random.random() < 0.3:
        others.append(Workload("logger", "DaemonSet", tolerates_all=random.random() < 0.5))
    if "endless Job" in faults or random.random() < 0.15:
        seconds = 3600 if "endless Job" in faults else random.choice((2, 4, 6))
        others.append(Workload("report", "Job", seconds=seconds, retries=random.choice((0, 3))))
    return (*services, *others)


def _service(random: Random, name: str, nodes: int | None, *, can_pin: bool) -> Workload:
    """Without `nodes` it has no rule on placement, since the one node that such a rule leaves could be full."""
    kind = random.choice(("Deployment", "Deployment", "StatefulSet"))
    replicas = random.choice((1, 1, 2, 2, 3, 4))
    placement = random.choice(PLACEMENTS) if nodes and random.random() < 0.5 else None
    if placement == "one pool" and not can_pin:
        placement = None
    replicas = min(replicas, {"anti-affinity": nodes, "zonal volume": 1}.get(placement, replicas))

    budgets = [None, None, None, ("maxUnavailable", 1), ("maxUnavailable", "30%")]
    if replicas > 1:
        budgets += [("minAvailable", replicas - 1), ("minAvailable", 1), ("minAvailable", "50%")]
    closed = [("minAvailable", replicas), ("maxUnavailable", 0), ("minAvailable", "100%")]
    is_closed = random.random() < (0.14 if kind == "Deployment" else 0.04)
    return Workload(
        name,
        kind,
        replicas,
        random.choice(closed if is_closed else budgets),
        placement=placement,
        high_priority=random.random() < 0.15,
        tolerates_all=random.random() < 0.05,
        recreates=kind == "Deployment" and random.random() < 0.1,
    )


def _attempts(random: Random, change: Change, faults: tuple[Fault, ...], *, replaces: bool) -> tuple[Attempt, ...]:
    def struck(attempt: Attempt, chance: float) -> Attempt:
        if random.random() >= chance:
            return attempt
        blow = random.choice(("cancel", "cancel", "kill", "kill", "kill one"))
        return replace(attempt, blow=blow, blow_at=_moment(random, _cues(change, replaces=replaces)))

    is_doomed = bool(DOOMING.intersection(faults))
    attempts = [struck(Attempt(under_faults=True), 0.3 if is_doomed else 0.55)]
    if random.random() < 0.25:
        attempts.append(struck(Attempt(under_faults=True), 0.3))
    last = Attempt()
    if random.random() < 0.45:
        # Only a refresh tells Pulumi that a group which it still holds has been marked, or is gone.
        last = Attempt(reverted=True, refresh=not replaces or change in SHRINKS or random.random() < 0.3)
    if random.random() < 0.15:
        attempts.append(struck(last, 1))
    return (*attempts, last)


def _cues(change: Change, *, replaces: bool) -> tuple[Cue, ...]:
    """Those that the change has, each as often as an interrupt should follow it."""
    cues: list[Cue] = ["cloud operation", "cordon", "cordon", "move", "move", "move", "move"]
    cues.append("new node" if replaces or change in ("rename", "grow and remove", "split") else "start")
    if replaces or change not in {"taint", *SHRINKS}:
        cues.append("cloud delete")
    if change in BATCHES:
        cues += ["machine gone"] * 6
    if change in SHRINKS:
        cues += ["machine gone"] * 2
    if change == "destroy":
        cues += ["start", "cloud operation", "cloud delete"]
    return tuple(cues)


def _moment(random: Random, cues: tuple[Cue, ...]) -> Moment:
    return Moment(random.choice(cues), random.choice((0, 0, 0.05, 0.2, 0.5, 1)))
