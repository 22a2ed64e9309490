"""Runs seeded random lifecycles under faults, and prints the steps of each that breaks an invariant."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from chaos.campaign import play_all
from chaos.script import write_script
from support import paths
from support.environment import clear_own_environment

JOBS = {"grpc": 24, "cli": 4}


def seeds(text: str) -> list[int]:
    ranges = (part.split("-") for part in text.split(","))
    return [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="chaos", description=__doc__)
    parser.add_argument("--grpc", type=seeds, metavar="SEEDS", help="such as 17 or 0-99,120; one seed prints its steps")
    parser.add_argument("--cli", type=seeds, metavar="SEEDS", help="the same, through the real CLI")
    parser.add_argument("--jobs", type=int, help=f"lifecycles at once (default: {JOBS})")
    parser.add_argument("--plugin", type=Path, default=paths.PLUGIN, help="default: the debug build")
    arguments = parser.parse_args()
    chosen = {mode: getattr(arguments, mode) for mode in JOBS if getattr(arguments, mode)}
    paths.PLUGIN = arguments.plugin.absolute()

    violations = 0
    with tempfile.TemporaryDirectory(prefix="nodegroup-chaos-") as home:
        clear_own_environment(Path(home))
        for mode, numbers in (chosen or {"grpc": range(1000), "cli": range(50)}).items():
            started, clouds, counts, failed = time.monotonic(), Counter[str](), Counter[str](), []
            for verdict in play_all((write_script(seed, mode) for seed in numbers), arguments.jobs or JOBS[mode]):
                clouds[verdict.script.cloud.name] += 1
                counts += verdict.diary.counts + Counter({"lifecycles with Kubernetes": int(verdict.script.drains)})
                if verdict.violation:
                    failed.append(verdict.script.seed)
                if verdict.violation or len(numbers) == 1:
                    print(verdict, end="\n\n", flush=True)
                if clouds.total() % 100 == 0:
                    print(f"{mode}: {clouds.total()} of {len(numbers)}", flush=True)
            print(
                f"{mode}: {clouds.total()} lifecycles in {time.monotonic() - started:.0f} s, {len(failed)} violations"
            )
            for name, count in [*sorted(clouds.items()), *sorted(counts.items())]:
                print(f"{count:8} {name}")
            if failed:
                print(f"To replay: make chaos CHAOS_FLAGS=--{mode}={','.join(map(str, sorted(failed)))}")
            violations += len(failed)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
