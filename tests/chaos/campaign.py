"""Runs many lifecycles at once, each with its own sandbox. Those with Kubernetes take turns at one control plane."""

import tempfile
import time
import traceback
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from chaos.drivers import CliDriver, GrpcDriver
from chaos.invariants import Violation
from chaos.lifecycle import Lifecycle
from chaos.script import Script
from chaos.world import Diary, World
from support.certificates import trusted_file
from support.cluster import attached_cluster
from support.control_plane import ControlPlane, running_control_plane
from support.environment import cleared_environment
from support.sandbox_process import running_sandbox


@dataclass(frozen=True)
class Verdict:
    script: Script
    diary: Diary
    violation: str | None
    seconds: float

    def __str__(self) -> str:
        steps = "".join(f"\n  {line}" for line in self.diary.lines())
        return f"{self.script}, {self.seconds:.0f} s: {self.violation or 'no violation'}{steps}"


def play_all(scripts: Iterable[Script], jobs: int) -> Iterator[Verdict]:
    """The verdicts, as they come."""
    scripts = list(scripts)
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="nodegroup-chaos-")))
        # The threads would race to make the sandbox's certificates.
        trusted_file()
        needs_kubernetes = any(script.drains for script in scripts)
        control_plane = running.enter_context(running_control_plane(folder)) if needs_kubernetes else None
        lanes = {False: ThreadPoolExecutor(jobs), True: ThreadPoolExecutor(1)}
        for lane in lanes.values():
            running.callback(lane.shutdown, cancel_futures=True)
        playing = [lanes[script.drains].submit(_play, script, folder, control_plane) for script in scripts]
        yield from (each.result() for each in as_completed(playing))


def _play(script: Script, folder: Path, control_plane: ControlPlane | None) -> Verdict:
    diary, violation, started = Diary(), None, time.monotonic()
    try:
        with ExitStack() as running:
            home = Path(running.enter_context(tempfile.TemporaryDirectory(dir=folder)))
            sandbox = running.enter_context(running_sandbox(home))
            running.callback(diary.add_calls, sandbox)
            environment = cleared_environment(home, sandbox.url)
            cluster = None
            if script.drains:
                cluster = running.enter_context(attached_cluster(sandbox, control_plane))
                del environment["NODEGROUP_DRAIN_MODE"]
            driver = {"grpc": GrpcDriver, "cli": CliDriver}[script.mode](environment)
            Lifecycle(script, World(script.cloud, sandbox, cluster, driver, diary)).play()
    except Violation as error:
        violation = str(error)
    except Exception:  # One lifecycle's crash must not hide the verdicts of the others.
        violation = traceback.format_exc()
    return Verdict(script, diary, violation, time.monotonic() - started)
