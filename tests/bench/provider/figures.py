"""Raw results as figures: ours, what it is held against, and the target. The tables and the chart both show these."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median

from bench.provider.stage import Row

TITLES = {"eks": "EKS", "gke": "GKE", "aks": "AKS", "scaleway": "Scaleway", "duplo": "DuploCloud"}
PEER_TITLES = {"aws": "AWS provider", "google": "Google provider", "azurerm": "Azure provider"}
REFERENCES = {"eks": "AWS provider", "gke": "Google provider", "aks": "Azure provider"}
COMPUTED = "baseline, computed"
MEMORY_TARGET_FROM_GROUPS = 30


@dataclass(frozen=True)
class Figure:
    what: str
    unit: str
    ours: float
    other: float
    against: str
    target: float | None = None
    """The greatest ratio that holds. None where the figure only informs."""

    @property
    def ratio(self) -> float:
        return self.ours / self.other

    @property
    def holds(self) -> bool:
        return self.target is None or self.ratio <= self.target


def select(rows: Iterable[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if wanted.items() <= row.items()]


def clouds_of(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(row["cloud"] for row in rows))


def tally(rows: Iterable[Row], *kinds: str) -> Counter[str]:
    """The `reads` or `writes` of all the rows, by operation."""
    return sum((Counter(row[kind]) for row in rows for kind in kinds), Counter())


def start(part: Row) -> Iterator[Figure]:
    ours, *peers = part["rows"]
    for what, unit, value, target in (
        ("Start until serving", "ms", lambda row: median(row["seconds"]) * 1000, 1 / 10),
        ("Size on disk", "MB", lambda row: row["bytes"] / 1e6, 1 / 8),
    ):
        for peer in peers:
            is_best = peer is min(peers, key=value)
            yield Figure(what, unit, value(ours), value(peer), PEER_TITLES[peer["who"]], target if is_best else None)


def waits(part: Row) -> Iterator[Figure]:
    for cloud in clouds_of(part["rows"]):
        ours = select(part["rows"], cloud=cloud, who="ours")
        theirs = select(part["rows"], cloud=cloud, who="peer" if cloud in REFERENCES else "computed")
        title, against = TITLES[cloud], REFERENCES.get(cloud, COMPUTED)
        for word, summary in (("median", median), ("worst", max)):
            yield Figure(f"{title}: {word} delay", "s", summary(delays(ours)), summary(delays(theirs)), against, 1 / 2)
        reads = (tally(rows, "reads").total() for rows in (ours, theirs))
        yield Figure(f"{title}: reads of a lifecycle", "", *reads, against, 2 if cloud == "eks" else 1 / 4)
        refreshes = [tally(select(rows, step="refresh"), "reads") for rows in (ours, theirs)]
        yield Figure(f"{title}: reads of its refresh", "", *(each.total() for each in refreshes), against)
        if cloud == "eks":
            describes, groups = refreshes[0]["DescribeNodegroup"], part["options"]["sizes"][1]
            yield Figure(f"{title}: Describes of its refresh", "", describes, groups, "one a group", 1)


def delays(rows: Iterable[Row]) -> list[float]:
    return [operation["delay"] for row in rows for operation in row["operations"]]


def _peak_mib(lifecycle: Row) -> float:
    return max(step["peak_mib"] for step in lifecycle["steps"])


def memory(part: Row) -> Iterator[Figure]:
    """A cloud whose peer cannot be installed is held against the smallest of those that can."""
    for ours in select(part["rows"], who="ours"):
        peers = select(part["rows"], who="peer", groups=ours["groups"])
        if peer := min(select(peers, cloud=ours["cloud"]) or peers, key=_peak_mib, default=None):
            what = f"{TITLES[ours['cloud']]}: peak memory at {ours['groups']}"
            target = 1 / 8 if ours["groups"] >= MEMORY_TARGET_FROM_GROUPS else None
            yield Figure(what, "MiB", _peak_mib(ours), _peak_mib(peer), REFERENCES[peer["cloud"]], target)


def scale(part: Row) -> Iterator[Figure]:
    for cloud in clouds_of(part["rows"]):
        some, many = select(part["rows"], cloud=cloud)
        growth = many["groups"] / some["groups"]
        for word, unit, value, target in (
            ("time", "s", lambda row: sum(step["seconds"] for step in row["steps"]), growth),
            ("the plugin's CPU time", "s", lambda row: sum(step["cpu_seconds"] for step in row["steps"]), None),
            ("memory", "MiB", _peak_mib, growth),
            ("requests", "", lambda row: tally(row["steps"], "reads", "writes").total(), growth),
        ):
            what = f"{TITLES[cloud]}: {word} at {many['groups']}"
            yield Figure(what, unit, value(many), value(some), f"ours at {some['groups']}", target)


def limits(part: Row) -> Iterator[Figure]:
    for row in part["rows"]:
        what = f"{TITLES[row['cloud']]}: throttled calls, {row['step']} at {row['groups']}"
        yield Figure(
            what, "", tally([row], "throttled").total(), tally([row], "reads", "writes").total(), "all calls", 0
        )


def cli(part: Row) -> Iterator[Figure]:
    for row in part["rows"]:
        floor, trips = median(row["floor"]), row["allowed_trips"]
        what = f"{TITLES[row['cloud']]}, {row['language']}: {row['command']} at {row['groups']}"
        target = 1.1 + trips * part["options"]["latency"] / floor
        against = f"floor; round trips: {trips}" if trips else "floor"
        yield Figure(what, "s", median(row["ours"]), floor, against, target)


OF_PART = {"start": start, "waits": waits, "memory": memory, "scale": scale, "limits": limits, "cli": cli}


def amount(value: float, unit: str = "") -> str:
    return f"{value:,.0f} {unit}".strip() if value >= 100 else f"{value:.3g} {unit}".strip()
