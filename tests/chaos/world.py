"""One lifecycle's cloud and stack. It runs commands under trouble, and remembers what they did and said."""

import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

from chaos.drivers import CliDriver, GrpcDriver, Report, Verb
from chaos.invariants import require
from chaos.script import Program
from chaos.trouble import Interruption, Trouble
from support.clouds.cloud import Cloud
from support.cluster import Cluster
from support.sandbox import Event, Group, Sandbox

CALM = Trouble()
SIGNS_OF_DEATH = re.compile(r"^(DEADLINE_EXCEEDED|UNAVAILABLE|INTERNAL):|panic|exited prematurely")


@dataclass
class Diary:
    """The steps as they went, and how many faults of each kind struck."""

    entries: list[tuple[float, str]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def add_calls(self, sandbox: Sandbox) -> None:
        requests = sandbox.requests()
        self.counts.update(request.fault for request in requests if request.fault)
        self.counts["failed operation"] = len(sandbox.events("operation_failed"))
        notable = (request for request in requests if request.write or request.fault)
        self.entries += [(each.time, f"    {each.operation}: {each.fault or each.status}") for each in notable]

    def lines(self) -> list[str]:
        lines = (line for _, line in sorted(self.entries, key=itemgetter(0)))
        runs = ((line, len(list(repeats))) for line, repeats in groupby(lines))
        return [line if times == 1 else f"{line} ({times} times)" for line, times in runs]


class World:
    def __init__(
        self, cloud: Cloud, sandbox: Sandbox, cluster: Cluster | None, driver: GrpcDriver | CliDriver, diary: Diary
    ) -> None:
        self.cloud, self.sandbox, self.cluster, self.driver, self.diary = cloud, sandbox, cluster, driver, diary
        self.events: list[Event] = []
        self.was_killed = False
        """Whether the last command was."""

    def note(self, line: str) -> None:
        self.diary.entries.append((time.time(), line))

    def current(self) -> Group | None:
        """The group that state holds, if the cloud has it."""
        entry = self.driver.state().current
        return next((group for group in self.sandbox.groups() if entry and group.id == entry.id), None)

    def run(self, verb: Verb, program: Program, trouble: Trouble = CALM, import_id: str = "") -> Report:
        self.note(f"{verb} {program if verb == 'up' else import_id}".strip() + f": {trouble}")
        trouble.stage(self.sandbox, self.cloud)
        ended = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            striking = trouble.interruption and pool.submit(self._interrupt, trouble.interruption, ended)
            try:
                report = self.driver.run(verb, self.cloud.inputs(**program), import_id)
            finally:
                ended.set()
        blow = striking.result() if striking else ""
        if trouble != CALM:
            self.sandbox.clear_faults()
        if blow == "expire credentials":
            self.cloud.expire_credentials(self.sandbox, expired=False)
        self.was_killed = blow.startswith("kill") and not report.succeeded

        self.diary.counts.update(filter(None, ["commands", blow]))
        self.events = self.sandbox.events()
        for line in [f"warning: {text}" for text in report.warnings] + [f"error: {text}" for text in report.errors]:
            self.note(f"    {line}")

        require(self.cloud.secret_key not in f"{report}{self.driver.state()}", "a credential was shown or saved")
        is_dead = any(SIGNS_OF_DEATH.search(error) for error in report.errors)
        require(self.was_killed or not is_dead, f"the plugin hung or died, after saying {report.progress[-3:]}")
        return report

    def wait_for_rest(self) -> None:
        """Until the cloud has finished what it has begun."""

        def is_at_rest() -> bool:
            self.events = self.sandbox.events()
            running = Counter(event.group for event in self.events if event.kind == "operation_started")
            running -= Counter(e.group for e in self.events if e.kind in ("operation_succeeded", "operation_failed"))
            return not running or not any(group.id in running for group in self.sandbox.groups())

        self.sandbox.wait_until(is_at_rest)

    def _count(self, cue: str) -> int:
        if cue == "cordon":
            return len(self.cluster.cordoned())
        return len(self.sandbox.events("operation_started") if cue == "operation" else self.sandbox.requests(cue))

    def _interrupt(self, interruption: Interruption, ended: threading.Event) -> str:
        """Returns the blow, or nothing if the command ended first."""
        due = self._count(interruption.cue) + interruption.number
        while not ended.wait(0.08):
            if self._count(interruption.cue) < due:
                continue
            if ended.wait(interruption.delay):
                break
            if interruption.blow == "expire credentials":
                self.cloud.expire_credentials(self.sandbox)
            else:
                self.driver.strike(interruption.blow)
            self.note(f"    {interruption.blow}")
            return interruption.blow
        return ""
