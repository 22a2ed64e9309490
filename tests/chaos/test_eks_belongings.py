"""Under lost answers, kills, failed creates and going back, no generated template or role is lost or taken in use."""

import contextlib
import threading
from random import Random

import pytest

from eks import templates
from support import sandbox_eks as seeded
from support.clouds.eks import Eks
from support.command import Command, Options, Stopped
from support.plugin import RpcError
from support.run import Run

SEEDS = range(8)
COMMANDS = 7
BLOCKS = [
    {},
    {"rootVolume": {"encrypted": True}},
    {"kubelet": {"maxPods": 50}},
    {"userData": templates.SCRIPT, "nodeRole": {"tags": {"team": "shop"}}},
    {"detailedMonitoring": True, "nodeRoleArn": seeded.NODE_ROLE_ARN},
]
STRATEGIES = [
    templates.REPLACE,
    templates.REPLACE,
    templates.IN_PLACE,
    templates.REPLACE | {"replaceStrategy": "DELETE_FIRST"},
]
WRITES = [
    *("CreateRole", "CreateLaunchTemplate", "CreateLaunchTemplateVersion", "CreateNodegroup"),
    *("UpdateNodegroupVersion", "DeleteNodegroup", "DeleteLaunchTemplate", "DeleteRole"),
]
TROUBLES = ["lost answer", "lost answer", "kill", "kill", "cancel", "failed create", "refusal", "stuck delete", "none"]


class Story:
    def __init__(self, seed, resource, sandbox):
        self.random, self.resource, self.sandbox = Random(seed), resource, sandbox
        self.ec2 = Eks().client(sandbox, "ec2")
        self.diary, self.said = [], ""

    def stage(self, trouble):
        if trouble == "lost answer":
            # The longest outlast the transport's own retries.
            for operation in self.random.sample(WRITES, 4):
                self.sandbox.fault("lost_answer", operation, times=self.random.choice((1, 1, 2, 7)))
        elif trouble == "failed create":
            self.sandbox.fail_next("create", Eks.create_failure)
        elif trouble == "refusal":
            self.sandbox.fault("forbidden", self.random.choice([*WRITES, "ListNodegroups"]), times=None)
        elif trouble == "stuck delete":
            self.sandbox.fault("forbidden", "DeleteNodegroup", times=None)

    @contextlib.contextmanager
    def striking(self, blow):
        """Calls `blow` once the command has made some number of writes, if it makes as many."""
        writes, ended = self.random.randint(1, 7), threading.Event()

        def watch():
            while not ended.wait(0.002):
                if len(self.sandbox.writes()) >= writes:
                    return blow()
            return None

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()

    def play(self, inputs, trouble="none"):
        """An `up`, or with no inputs a `destroy`. Returns whether it succeeded."""
        self.sandbox.clear_log()
        self.stage(trouble)
        run, engine = Run(), self.resource.engine
        with engine.command(runs_program=inputs is not None) as plugin:
            blow = {"kill": engine.kill, "cancel": engine.cancel}.get(trouble)
            command = Command(plugin, self.resource.urn, self.resource.state, run, Options(), False)
            try:
                with self.striking(blow) if blow else contextlib.nullcontext():
                    command.deploy(inputs) if inputs else command.destroy()
            except (RpcError, Stopped) as error:
                run.errors.append(str(error))
            run.messages[:0] = plugin.messages
        # Only a run that is killed may leave it at saying what it was about to make.
        self.said += "\n".join([run.problems, run.log if trouble == "kill" else run.warnings, ""])
        self.diary.append(f"{inputs} under {trouble}: {run.steps} {run.problems}")
        self.sandbox.clear_faults()
        self.sandbox.wait_until(lambda: not any(group.status.endswith("ING") for group in self.sandbox.groups()))
        self.check_that_groups_have_theirs()
        return not run.problems

    def roles(self):
        return {role["name"]: role for role in self.sandbox.eks.roles() if role["arn"] != seeded.NODE_ROLE_ARN}

    def check_that_groups_have_theirs(self):
        for group in self.sandbox.groups():
            if "launchTemplate" in group.raw:
                assert group.raw["launchTemplate"]["name"] in templates.names(self.ec2), self.diary
            if group.raw["nodeRole"] != seeded.NODE_ROLE_ARN:
                role = self.roles().get(group.raw["nodeRole"].rpartition("/")[2])
                assert len(role["attached"] if role else []) == 3, self.diary


@pytest.mark.parametrize("seed", SEEDS)
def test_none_is_left_unnamed_and_none_in_use_is_deleted(seed, resource, sandbox):
    sandbox.set_durations(create=0.02, update=0, roll=0.02, delete=0.02)
    story = Story(seed, resource, sandbox)
    random, earlier, trouble = story.random, [], "none"
    strategy = random.choice(STRATEGIES)

    for _ in range(COMMANDS):
        goes_back = len(earlier) > 1 and random.random() < (0.8 if trouble == "stuck delete" else 0.2)
        inputs = earlier[-2] if goes_back else Eks().inputs(random.choice(BLOCKS), **strategy)
        earlier.append(inputs)
        trouble = random.choice(TROUBLES)
        story.play(inputs if random.random() < 0.9 else None, trouble)
    assert story.play(None), story.diary

    left = [*templates.names(story.ec2), *story.roles()]
    assert [name for name in left if name not in story.said] == [], story.diary
