"""Commands that change nothing, through the real CLI: with our plugin and with the floor, in turns on one stack."""

import math
import subprocess
import sys
import time
from pathlib import Path

from bench.provider.processes import CORES
from bench.provider.stage import NODES, Options, Row, Stage, count_requests, fresh_stage, group_inputs, group_names
from support import paths
from support.cli import COMMAND_DEADLINE_SECONDS
from support.program import Declared, Program
from support.sandbox import Request
from support.stack import UP, Stack

COMMANDS = {"preview": ("preview",), "up": UP, "refresh": ("refresh", "--yes", "--skip-preview")}
# The CLI's default.
PARALLEL = 4 * CORES


def measure(options: Options, folder: Path) -> list[Row]:
    rows = []
    for cloud in options.clouds:
        for language in options.languages:
            print(f"  {cloud}, {language}", file=sys.stderr)
            with fresh_stage(folder, max(options.sizes)) as stage:
                rows += [{"cloud": cloud, "language": language} | row for row in _grow(options, stage, cloud, language)]
    return rows


def _grow(options: Options, stage: Stage, cloud: str, language: str) -> list[Row]:
    """Time the commands at each size of one growing stack."""
    stack, rows, least_trips = Stack.of_language(language, stage.environment), [], {}
    for groups, repeats in zip(options.sizes, options.repeats, strict=True):
        if not repeats:
            continue
        stage.set_pace(seconds=0, latency=0)
        names = enumerate(group_names(groups))
        stack.write(Program({name: Declared(group_inputs(cloud, NODES, number)) for number, name in names}))
        _run(stack, options.plugin, *UP, f"--parallel={groups}", PULUMI_SKIP_CHECKPOINTS="true")
        stage.set_pace(seconds=0, latency=options.latency)
        for command in options.commands:
            row = {"groups": groups, "command": command} | _compare(options, stage, stack, command, repeats)
            # A slow engine spreads requests that could have overlapped, and that must not widen the allowance.
            least = least_trips.setdefault(command, row["round_trips"])
            rows.append(row | {"allowed_trips": min(row["round_trips"], least + math.ceil(groups / PARALLEL) - 1)})
    return rows


def _compare(options: Options, stage: Stage, stack: Stack, command: str, repeats: int) -> Row:
    arguments = (*COMMANDS[command], "--expect-no-changes", f"--parallel={PARALLEL}")
    turns, seconds = [("ours", options.plugin), ("floor", options.floor)], {"ours": [], "floor": []}
    for _ in range(repeats):
        stage.sandbox.clear_log()
        for who, binary in turns:
            seconds[who].append(_run(stack, binary, *arguments))
        turns.reverse()
    requests = stage.sandbox.requests()
    return seconds | count_requests(requests) | {"round_trips": _round_trips(requests, options.latency)}


def _run(stack: Stack, binary: Path, *arguments: str, **variables: str) -> float:
    """The seconds of a command with `binary` as the plugin. Not `Stack.run`, whose event log would raise the floor."""
    (link,) = Path(stack.environment["PULUMI_HOME"]).glob("plugins/resource-nodegroup-*/*")
    link.unlink()
    link.with_name("pulumi-resource-nodegroup").symlink_to(binary.absolute())
    began = time.perf_counter()
    done = subprocess.run(
        [paths.PULUMI, "--non-interactive", "--color=never", *arguments],
        cwd=stack.directory,
        env=stack.environment | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=COMMAND_DEADLINE_SECONDS,
    )
    seconds = time.perf_counter() - began
    assert done.returncode == 0, f"pulumi {' '.join(arguments)} with {binary.name}\n{done.stdout}{done.stderr}"
    return seconds


def _round_trips(requests: list[Request], latency: float) -> int:
    """The longest series of requests in which each was sent after the last was answered."""
    trips, answered = 0, 0.0
    for request in requests:
        if request.time >= answered:
            trips, answered = trips + 1, request.time + latency
    return trips
