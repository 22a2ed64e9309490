"""Measures draining, prints a table for each part, and fails if a target is missed. Needs Linux.

`race` times our drain against `kubectl drain` on all nodes at once. `growth` compares our CPU time at two sizes.
`upgrade` times a whole upgrade beside each cloud's own roll, and compares our requests and memory at two sizes.
"""

import argparse
import signal
import sys
import tempfile
import time
from pathlib import Path

from bench.drain import growth, race, upgrade
from bench.drain.rolls import ROLLS
from bench.drain.stage import Options
from bench.provider import processes
from support import paths, plugin
from support.environment import clear_own_environment

PARTS = {"race": race.run, "growth": growth.run, "upgrade": upgrade.run}


def parse_options() -> Options:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--parts", nargs="+", choices=list(PARTS), default=list(PARTS), help="what to measure")
    add("--plugin", type=Path, default=paths.PLUGIN, help="the binary to measure")
    add("--deadline", type=int, default=1800, help="seconds after which any one step gives up")
    add("--in-turn", action="store_true", help="one run at a time, not all side by side on a control plane each")
    add("--factor", type=int, default=10, help="how many times the pods and nodes the larger runs have")
    add = parser.add_argument_group("race").add_argument
    add("--tools", nargs="+", choices=list(race.TITLES), default=list(race.TITLES), help="which drains")
    add("--nodes", type=int, default=6, help="in each group")
    add("--replicas", nargs="+", type=int, default=[1, 2, 6, 12], help="of the Deployments")
    add("--copies", type=int, default=4, help="how many Deployments have each of those counts")
    add("--pod-starts", nargs="+", type=float, default=[2, 10], help="seconds until a pod is Ready")
    add("--pod-stop", type=float, default=1, help="seconds that a pod takes to terminate")
    add = parser.add_argument_group("growth").add_argument
    add("--drained", type=int, default=150, help="pods of the smaller drain; 0 omits the drains")
    add("--previewed", type=int, default=300, help="pods that move in the smaller preview of a served cluster; 0 omits")
    add("--served", type=int, default=5000, help="pods in the whole of that cluster")
    add("--previews", type=int, default=3, help="how many previews a median is taken of")
    add = parser.add_argument_group("upgrade").add_argument
    add("--clouds", nargs="+", choices=list(ROLLS), default=list(ROLLS), help="where; the first gets the larger run")
    add("--upgraded", type=int, default=30, help="nodes of the group; a multiple of the zones")
    add("--surge", type=int, default=6, help="extra machines of the second case; a multiple of the zones")
    times = "seconds in life of a machine's boot, a pod's start, a pod's stop and a machine's termination"
    add("--times", nargs=4, type=float, default=[120, 20, 10, 30], help=times)
    add("--speed", type=float, default=1, help="how many times faster those are played; our polls are not")
    return Options(**vars(parser.parse_args()))


def stop(number: int, _frame: object) -> None:
    """Without their processes the threads fail at once, and the `with` blocks remove the folders."""
    processes.kill_descendants()
    sys.exit(128 + number)


def main() -> None:
    options = parse_options()
    paths.PLUGIN = options.plugin.resolve(strict=True)
    plugin.CALL_DEADLINE_SECONDS = options.deadline + 60
    for interruption in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(interruption, stop)

    missed = []
    for name in options.parts:
        machine, started = processes.describe_machine(), time.monotonic()
        with tempfile.TemporaryDirectory(prefix="nodegroup-bench-") as folder:
            clear_own_environment(Path(folder))
            holds = PARTS[name](options, Path(folder))
        print(f"\nTook {time.monotonic() - started:.0f} s on {machine}.\n", flush=True)
        missed += [] if holds else [name]
    if missed:
        sys.exit(f"A target is missed in: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
