"""Runs the parts, keeps their raw results as JSON, prints their tables and draws the chart. Needs Linux.

A part replaces its own earlier results and leaves the others'. With `report` as the only part, nothing is measured and
every table is printed.
"""

import argparse
import json
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from bench.provider import chart, commands, footprint, limits, processes, tables, waits
from bench.provider.stage import CLOUDS_BY_NAME, Options
from support import paths, plugin, tofu
from support.environment import clear_own_environment
from support.stack import SDK_LANGUAGES

PARTS = {
    "start": footprint.start,
    "waits": waits.measure,
    "memory": footprint.memory,
    "scale": footprint.scale,
    "limits": limits.measure,
    "cli": commands.measure,
}


def parse_options() -> Options:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--parts", nargs="+", choices=[*PARTS, "report"], default=list(PARTS), help="what to measure")
    add("--clouds", nargs="+", choices=list(CLOUDS_BY_NAME), default=list(CLOUDS_BY_NAME), help="where")
    add("--languages", nargs="+", choices=SDK_LANGUAGES, default=list(SDK_LANGUAGES), help="of `cli`")
    add("--commands", nargs="+", choices=list(commands.COMMANDS), default=list(commands.COMMANDS), help="of `cli`")
    add("--sizes", nargs=3, type=int, default=[1, 30, 300], help="groups: few (`cli` only), some, and many")
    add("--repeats", nargs=3, type=int, default=[9, 7, 5], help="of each command of `cli` at each size; 0 omits it")
    add("--starts", type=int, default=15, help="how often `start` starts each plugin")
    add("--durations", nargs=2, type=float, default=[30, 300], help="least and most seconds of a long operation")
    add("--latency", type=float, default=0.05, help="seconds of each API call")
    add("--seed", type=int, default=1, help="of the durations")
    add("--plugin", type=Path, required=True, help="the binary to measure")
    add("--floor", type=Path, required=True, help="the provider that does nothing")
    add("--sandbox", type=Path, required=True, help="the sandbox's binary")
    add("--results", type=Path, default=paths.TOOLS / "benchmark.json", help="the raw results")
    add("--chart", type=Path, default=paths.ROOT / "docs" / "benchmark.svg", help="the chart")
    return Options(**vars(parser.parse_args()))


def run_part(name: str, options: Options) -> dict[str, Any]:
    print(f"Measuring {name}.", file=sys.stderr)
    machine, started = processes.describe_machine(), time.monotonic()
    with tempfile.TemporaryDirectory(prefix="nodegroup-bench-") as folder:
        clear_own_environment(Path(folder))
        rows = PARTS[name](options, Path(folder))
    settings = {key: value for key, value in vars(options).items() if not isinstance(value, Path)}
    return {"machine": machine, "options": settings, "seconds": time.monotonic() - started, "rows": rows}


def stop(number: int, _frame: object) -> None:
    """Without their processes the threads fail at once, and the `with` blocks remove the folders."""
    processes.kill_descendants()
    sys.exit(128 + number)


def main() -> None:
    options = parse_options()
    paths.PLUGIN, paths.SANDBOX = options.plugin.absolute(), options.sandbox.absolute()
    plugin.CALL_DEADLINE_SECONDS = tofu.COMMAND_DEADLINE_SECONDS
    for interruption in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(interruption, stop)

    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    for name in PARTS:
        if name in options.parts:
            results[name] = run_part(name, options)
            options.results.write_text(json.dumps(results, indent=1))
        if name in results and {name, "report"} & set(options.parts):
            print(tables.render(name, results[name]), flush=True)
    options.chart.write_text(chart.draw(results))
    print(f"Wrote {options.results} and {options.chart}.", file=sys.stderr)


if __name__ == "__main__":
    main()
