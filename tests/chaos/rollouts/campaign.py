"""Plays many stories at once. Each worker process has one control plane, which it empties between stories."""

import atexit
import multiprocessing
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from chaos.rollouts.draw import draw_story
from chaos.rollouts.oracle import Finding
from chaos.rollouts.play import Play
from chaos.rollouts.record import Recorder
from chaos.rollouts.stage import Stage
from chaos.rollouts.story import Story
from chaos.world import Diary
from support import paths
from support.cluster import attached_cluster
from support.control_plane import ControlPlane, running_control_plane
from support.environment import cleared_environment
from support.sandbox import Sandbox
from support.sandbox_process import running_sandbox


@dataclass(frozen=True)
class Verdict:
    story: Story
    diary: Diary
    findings: list[Finding]
    seconds: float

    def summary(self) -> str:
        findings = "".join(f"\n  ! {finding}" for finding in self.findings)
        return f"{self.story}, {self.seconds:.0f} s:{findings or ' no violation'}"

    def __str__(self) -> str:
        entries = sorted(self.diary.entries, key=lambda entry: entry[0])
        steps = [f"{moment - entries[0][0]:5.1f} {line}" for moment, line in entries]
        return "\n  ".join([self.summary(), *self.story.description(), *steps])

    def counts(self) -> Counter[str]:
        story = self.story
        settings = [story.neighbour, "tainted nodes" * story.tainted, "--run-program" * story.runs_program]
        settings += [story.layout, f"{story.load} load", "teardown" * story.is_teardown]
        return self.diary.counts + Counter(
            [
                f"cloud: {story.cloud}",
                f"change: {story.change}",
                f"newPodFirst: {story.new_pod_first or 'WHEN_NEEDED'}",
                *(f"cluster: {setting}" for setting in settings if setting),
                *(f"workload: {feature}" for workload in story.workloads for feature in workload.features()),
                *(f"fault: {fault}" for fault in story.faults),
                *{f"stories that break: {finding.rule}" for finding in self.findings},
            ]
        )


def play_all(seeds: Sequence[int], jobs: int) -> Iterator[Verdict]:
    """The verdicts, as they come."""
    with tempfile.TemporaryDirectory(prefix="nodegroup-chaos-") as folder:
        # gRPC does not survive a fork.
        workers = ProcessPoolExecutor(min(jobs, len(seeds)), multiprocessing.get_context("spawn"))
        try:
            playing = [workers.submit(_play, seed, Path(folder), paths.PLUGIN) for seed in seeds]
            yield from (each.result() for each in as_completed(playing))
        finally:
            workers.shutdown(cancel_futures=True)


@cache
def _control_plane(folder: Path) -> ControlPlane:
    running = ExitStack()
    atexit.register(running.close)
    return running.enter_context(running_control_plane(Path(tempfile.mkdtemp(dir=folder))))


def _play(seed: int, folder: Path, plugin: Path) -> Verdict:
    paths.PLUGIN = plugin
    control_plane = _control_plane(folder)
    story, diary, findings, started = draw_story(seed), Diary(), [], time.monotonic()
    try:
        with ExitStack() as running:
            home = Path(running.enter_context(tempfile.TemporaryDirectory(dir=folder)))
            sandbox = running.enter_context(running_sandbox(home))
            running.callback(_note_writes, diary, sandbox)
            cluster = running.enter_context(attached_cluster(sandbox, control_plane))
            recorder = running.enter_context(Recorder(cluster.api))
            environment = cleared_environment(home, sandbox.url)
            del environment["NODEGROUP_DRAIN_MODE"]
            play = Play(Stage(story, sandbox, cluster, recorder, environment, diary))
            findings = play.findings
            play.play()
    except Exception:  # One story's crash must not hide the verdicts of the others.
        findings.append(Finding("the story can be played", traceback.format_exc()))
    return Verdict(story, diary, list(dict.fromkeys(findings)), time.monotonic() - started)


def _note_writes(diary: Diary, sandbox: Sandbox) -> None:
    diary.entries += [(each.time, f"    {each.operation}: {each.status}") for each in sandbox.writes()]
