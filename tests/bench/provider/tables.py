"""One part's results in Markdown: its figures with their targets, then the requests by operation."""

from collections.abc import Iterable, Sequence
from statistics import median

from bench.provider import figures
from bench.provider.drivers import STEPS
from bench.provider.figures import TITLES, Figure, amount, clouds_of, select, tally
from bench.provider.footprint import OPERATION_SECONDS
from bench.provider.stage import Row
from bench.provider.waits import LONG_STEPS

HEADINGS = {
    "start": "Start and size\n\nThe median of {starts} starts, each until the gRPC server answers.",
    "waits": (
        "Delay and requests\n\n{sizes[1]} groups on one cluster are created, refreshed, resized and deleted. Operations"
        " take {durations[0]:g} to {durations[1]:g} s, and API calls {latency:g} s. A delay runs from the end of an"
        " operation to the provider's return. Our reads include those of the previews."
    ),
    "memory": "Memory\n\nThe provider's process alone, over a lifecycle of all the groups at once.",
    "scale": f"Growth\n\nA lifecycle of all the groups at once, with operations of {OPERATION_SECONDS} s.",
    "limits": (
        "Rate limits\n\n{sizes[2]} pools at once, on as few clusters as hold them, under the token buckets that AKS"
        " documents. Each step begins with full buckets, and a create or an update with its preview. Operations take"
        " {durations[0]:g} to {durations[1]:g} s."
    ),
    "cli": (
        "Commands that change nothing\n\nMedians of {repeats[0]}, {repeats[1]} and {repeats[2]} runs at {sizes[0]},"
        " {sizes[1]} and {sizes[2]} groups. The floor is a provider that does nothing. The target is 10% above it, plus"
        " {latency:g} s for each round trip that cannot overlap."
    ),
}


def render(name: str, part: Row) -> str:
    heading = f"## {HEADINGS[name].format(**part['options'])} Took {part['seconds']:.0f} s on {part['machine']}."
    header = ["What", "Ours", "Other", "Which is", "Ratio", "At most", "Holds"]
    blocks = [heading, _table(header, map(_judged, figures.OF_PART[name](part)))]
    if name == "waits":
        blocks += [_delays_by_step(part["rows"]), _requests_by_step(part["rows"], ("preview", *STEPS))]
    if name == "limits":
        blocks.append(_requests_by_step(part["rows"], STEPS))
    if name == "scale":
        blocks.append(_requests_by_size(part["rows"]))
    if name == "cli":
        blocks.append(_requests_by_command(part["rows"]))
    return "\n\n".join(blocks) + "\n"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def _judged(figure: Figure) -> list[str]:
    verdict = ["", ""] if figure.target is None else [amount(figure.target), "yes" if figure.holds else "**no**"]
    values = [amount(figure.ours, figure.unit), amount(figure.other, figure.unit)]
    return [figure.what, *values, figure.against, amount(figure.ratio), *verdict]


def _by_subject(rows: list[Row]) -> list[tuple[str, list[Row]]]:
    return [
        (f"{TITLES[cloud]}, {who}", chosen)
        for cloud in clouds_of(rows)
        for who in ("ours", "peer", "computed")
        if (chosen := select(rows, cloud=cloud, who=who))
    ]


def _delays_by_step(rows: list[Row]) -> str:
    def cell(steps: list[Row]) -> str:
        delays = figures.delays(steps)
        return f"{median(delays):.2f} s, {max(delays):.2f} s"

    lines = [[who, *(cell(select(steps, step=step)) for step in LONG_STEPS)] for who, steps in _by_subject(rows)]
    return _table(["Median and worst delay", *LONG_STEPS], lines)


def _operation_lines(title: str, columns: list[list[Row]]) -> list[list[object]]:
    """A line for each operation, the most frequent first, with its count in each column."""
    return [
        [title, operation + mark, *(tally(column, kind)[operation] or "" for column in columns)]
        for kind, mark in (("reads", ""), ("writes", " (write)"))
        for operation, _ in tally([row for column in columns for row in column], kind).most_common()
    ]


def _requests_by_step(rows: list[Row], names: Sequence[str]) -> str:
    lines = []
    for who, steps in _by_subject(rows):
        lines += _operation_lines(who, [*(select(steps, step=name) for name in names), steps])
    return _table(["Requests", "Operation", *names, "all"], lines)


def _requests_by_size(rows: list[Row]) -> str:
    lines = []
    for who, lifecycles in _by_subject(rows):
        lines += _operation_lines(who, [lifecycle["steps"] for lifecycle in lifecycles])
    return _table(["Requests", "Operation", *(f"at {row['groups']}" for row in rows[:2])], lines)


def _requests_by_command(rows: list[Row]) -> str:
    lines = [
        [
            f"{TITLES[row['cloud']]}, {row['language']}: {row['command']} at {row['groups']}",
            ", ".join(f"{count} {operation}" for operation, count in requests.most_common()),
            row["round_trips"],
        ]
        for row in rows
        if (requests := tally([row], "reads", "writes"))
    ]
    return _table(["Commands that made requests", "Requests", "One after another"], lines)
