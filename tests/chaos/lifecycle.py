"""Plays one script, lets the faults stop, recovers as a user would, and judges what is left."""

import re
import threading
from contextlib import ExitStack

from chaos.drivers import Report, Verb
from chaos.invariants import HEALTHY, SizeLedger, check_agreement, check_handover, check_reported, require
from chaos.script import SIZES, Program, Script, Step
from chaos.trouble import Trouble
from chaos.world import CALM, World
from support.sandbox import Group

REPLICAS, BUDGET = 4, 3
MOST_ADVICE = 4
ASKS_FOR_REFRESH = re.compile("`pulumi refresh` before any other|`pulumi up --refresh`")
# boto3's default session is not safe for threads.
_vendor_clients = threading.Lock()


class Lifecycle:
    def __init__(self, script: Script, world: World) -> None:
        self.script, self.world = script, world
        self.cloud, self.sandbox, self.cluster = world.cloud, world.sandbox, world.cluster
        self.program: Program = {}
        self.sizes = SizeLedger()
        self.needs_refresh = False
        self.unfinished: tuple[Verb, Program] | None = None
        """A command that was killed, or said that only the same one may follow without a refresh."""
        self.reports: list[str] = []
        """Warnings and errors."""
        self.last_words: list[str] = []
        """The progress lines of the runs that were killed."""

    def play(self) -> None:
        with ExitStack() as self.older_cluster:
            if "version" in self.script.steps[0].program:
                self.older_cluster.enter_context(self.cloud.before_cluster_upgrade(self.sandbox))
            bystander = self._create_bystander()
            for step in self.script.steps:
                self._take(step)
            self.world.note("the faults stop")
            self._recover()
            self._judge(bystander)

    def _create_bystander(self) -> Group:
        self.sandbox.set_durations(create=0)
        with _vendor_clients:
            bystander = self.cloud.create_outside(self.sandbox, "bystander")
        self.sandbox.set_durations(create=0.3, update=0.2, roll=0.3, delete=0.3, latency=0.01)
        return bystander

    def _take(self, step: Step) -> None:
        if not self.cloud.tells_live_size and self._hides_size(step):
            self.sizes.least = 0
        self.program = step.program
        self.sizes.declare(step.program)
        match step.action:
            case "autoscale":
                self._autoscale(step.share)
            case "drift" | "vanish":
                drifted = self._drift(deletes=step.action == "vanish")
                self.needs_refresh |= not self._run("refresh", step.trouble).succeeded and drifted
            case "refresh" | "destroy":
                self._run(step.action, step.trouble)
            case _:
                if step.action == "upgrade":
                    self.older_cluster.close()
                self._run("up", step.trouble)
        if self.cluster and step.action == "create":
            self.cluster.wait_for_nodes()
            self.cluster.workloads.deployment("web", REPLICAS, min_available=BUDGET)
            self.cluster.settle()
            self.cluster.kubelets.set_durations(pod_start=0.3, pod_stop=0.1)

    def _hides_size(self, step: Step) -> bool:
        """Where the cloud tells no live size, only Kubernetes can, and any new size resets it."""
        resizes = any(step.program.get(key) != self.program.get(key) for key in SIZES)
        return resizes or (step.action == "replace" and not self.cluster)

    def _autoscale(self, share: float) -> None:
        self.world.wait_for_rest()
        group = self.world.current()
        if group and group.status in HEALTHY and group.min < group.max:
            size = round(group.min + share * (group.max - group.min))
            self.world.note(f"the autoscaler takes {group.name} to {size} nodes")
            self.sandbox.autoscale(group.id, size)
            self.sizes.least = size if self.cloud.tells_live_size or self.cluster else min(size, self.sizes.least)

    def _drift(self, *, deletes: bool) -> bool:
        self.world.wait_for_rest()
        if not (group := self.world.current()):
            return False
        self.world.note(f"somebody {'deletes' if deletes else 'relabels'} {group.name}")
        if deletes:
            self.sandbox.delete_group(group.id)
            self.sizes.least = 0
        else:
            self.sandbox.edit_group(group.id, labels=group.labels | {"tier": "drifted"})
        return True

    def _run(self, verb: Verb, trouble: Trouble = CALM, import_id: str = "") -> Report:
        self.needs_refresh |= self.unfinished not in (None, (verb, self.program))
        first_new = len(self.world.events)
        report = self.world.run(verb, self.program, trouble, import_id)
        self.reports += report.warnings + report.errors
        if self.world.was_killed or any(ASKS_FOR_REFRESH.search(text) for text in report.errors + report.warnings):
            self.unfinished = (verb, self.program)
        elif report.succeeded:
            self.unfinished = None
        if self.world.was_killed:
            self.last_words += report.progress

        deletes_first = "replaceStrategy" in self.program
        if verb == "destroy" or (deletes_first and not report.succeeded):
            self.sizes.least = 0
        if verb == "up" and not deletes_first:
            current = self.world.driver.state().current
            check_handover(self.world.events, first_new, current and current.id)
        if verb == "up" and report.succeeded:
            self.sizes.settle()
        return report

    def _recover(self) -> None:
        """Runs `up` with no fault, and again only after doing what its error says."""
        if self.needs_refresh or self.unfinished not in (None, ("up", self.program)):
            self._refresh()
        for _ in range(MOST_ADVICE):
            report = self._run("up")
            if report.succeeded:
                return
            self._follow_advice("\n".join(report.errors))
        require(self._run("up").succeeded, f"up still fails after its advice was followed {MOST_ADVICE} times")

    def _refresh(self) -> None:
        self.world.wait_for_rest()
        self.world.diary.counts["recoveries with a refresh"] += 1
        require(self._run("refresh").succeeded, "a refresh failed with no fault")

    def _follow_advice(self, error: str) -> None:
        if command := re.search(r"To manage it, run `pulumi import \S+ \S+ '?([^`']+)", error):
            self.world.diary.counts["recoveries with an import"] += 1
            self._run("import", import_id=command[1])
        elif "the group no longer exists; run `pulumi refresh`" in error:
            self._refresh()
        elif "`pulumi up` replaces it" not in error:
            require(re.search(r"Remove the cause|Mend or undo", error), "it failed with no fault, and named no way out")
            self._mend([group for group in self.sandbox.groups() if group.name in error or group.id in error])

    def _mend(self, groups: list[Group]) -> None:
        self.world.diary.counts["recoveries with a person"] += 1
        for group in groups:
            if group.status in HEALTHY:
                continue
            self.world.note(f"a person mends {group.name}, which is {group.status}")
            match self.cloud.name:
                case "eks":
                    self.sandbox.eks.set_health(group.id, None)
                case "gke":
                    self.sandbox.gke.set_status(group.id, "RUNNING")
                case "scaleway":
                    self.sandbox.scaleway.set_health(group.id, "ready")
                case "aks":
                    self.sandbox.aks.reconcile(group.id)
                case "duplo":
                    self.sandbox.duplo.resume(group.id)
        self.world.wait_for_rest()

    def _judge(self, bystander: Group) -> None:
        self.world.wait_for_rest()
        if (ailing := self.world.current()) and ailing.status not in HEALTHY:
            recorded = self.world.driver.state().current.outputs["cloudStatus"]
            is_known = recorded == ailing.status and any(f"reports {recorded}" in text for text in self.reports)
            require(is_known, f"up succeeded, and nothing says that {ailing.name} is {ailing.status}")
            self._mend([ailing])
        groups = self.sandbox.groups()
        group = check_agreement(self.cloud, self.program, self.world.driver.state(), groups)
        self.sizes.check(group)
        require(self._run("preview").succeeded, "the preview is not empty")
        require(bystander in groups, "the bystander was changed or deleted")

        leftovers = [each for each in groups if each.id not in (group.id, bystander.id)]
        check_reported("group", (each.name for each in leftovers), self.reports + self.last_words)
        if self.cloud.name == "eks":
            in_use = {each.raw["nodeRole"] for each in groups}
            idle = [role["name"] for role in self.sandbox.eks.roles() if role["arn"] not in in_use]
            check_reported("role", idle, self.reports + self.last_words)
            self.world.diary.counts["roles left and reported"] += len(idle)
        self.world.diary.counts["groups left and reported"] += len(leftovers)

        if self.cluster:
            self.cluster.wait_for_nodes()
            require(not (marks := self.cluster.marks()), f"marks of ours remain: {marks}")
            require((lowest := self.cluster.lowest_ready()["web"]) >= BUDGET, f"only {lowest} replicas were Ready")
