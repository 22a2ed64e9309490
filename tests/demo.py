"""`make demo`: the real Pulumi CLI creates, changes, imports and destroys node groups in the sandbox."""

import signal
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from support import paths
from support.clouds.eks import Eks
from support.environment import clear_own_environment, cleared_environment
from support.plugin import TYPE
from support.sandbox import Sandbox
from support.sandbox_process import running_sandbox
from support.stack import UP, Stack

HEADER = """\
import pulumi
import pulumi_nodegroup as nodegroup

cluster = pulumi.Config().require("cluster")
"""

WORKERS = """
nodegroup.NodeGroup(
    "workers",
    eks={{"cluster": cluster}},
    instance_types=["{instance_type}"],
    min_size=2,
    max_size=20,
    labels={{"tier": "{tier}"}},
)
"""

LEGACY = """
nodegroup.NodeGroup("legacy", eks={"cluster": cluster}, instance_types=["m5.large"])
"""


class Demo:
    def __init__(self, sandbox: Sandbox, home: Path) -> None:
        self.sandbox = sandbox
        self.cloud = Eks()
        self.stack = Stack(paths.EXAMPLES / "eks-python", "python", cleared_environment(home, sandbox.url))
        self.stack.run("config", "set", "cluster", self.cloud.example_config["cluster"])

    def play(self) -> None:
        announce("Create a group. Its role, subnets and image are worked out")
        workers = WORKERS.format(instance_type="m7g.large", tier="web")
        print(textwrap.indent(HEADER + workers, "    "))
        self.pulumi(workers, *UP)

        announce('The autoscaler grows it to 7, and we set the label to "shop": same nodes, same size')
        self.sandbox.autoscale(self.sandbox.group().id, 7)
        self.pulumi(WORKERS.format(instance_type="m7g.large", tier="shop"), *UP)

        announce("Move to m7g.xlarge. That replaces the group, and the old one goes last")
        workers = WORKERS.format(instance_type="m7g.xlarge", tier="shop")
        self.pulumi(workers, "up", "--yes")

        announce("Import a group that was made outside Pulumi")
        legacy = self.cloud.create_outside(self.sandbox, "legacy")
        flags = ("--yes", "--skip-preview", "--protect=false", "--generate-code=false")
        self.pulumi(workers, "import", TYPE, "legacy", self.cloud.import_ids(legacy)[-1], *flags)

        announce("Add it to the program. Nothing is left to do")
        print(textwrap.indent(LEGACY.lstrip(), "    "))
        self.pulumi(workers + LEGACY, "preview", "--expect-no-changes")

        announce("Destroy both")
        self.pulumi(workers + LEGACY, "destroy", "--yes", "--skip-preview")

    def pulumi(self, resources: str, *arguments: str) -> None:
        """Run a command on a program with these resources, and show its output as it comes."""
        (self.stack.directory / "__main__.py").write_text(HEADER + resources)
        print("$ pulumi", *arguments)
        with self.stack.start(*arguments) as command:
            shown, running = 0, True
            while running:
                time.sleep(0.1)
                running = command.process.poll() is None
                output = command.output()
                print(output[shown:], end="", flush=True)
                shown = len(output)
        if command.process.returncode:
            sys.exit(f"The demo stopped: pulumi {arguments[0]} failed.")
        self.show_cloud()

    def show_cloud(self) -> None:
        groups = self.sandbox.groups()
        print("In the cloud now:" if groups else "In the cloud now: no groups.")
        for group in groups:
            labels = "".join(f", {key}={value}" for key, value in self.cloud.own_labels(group).items())
            print(f"    {group.name}: {group.status}, {group.size} x {group.instance_types[0]}{labels}")


def announce(step: str) -> None:
    print(f"\n=== {step}\n")


def main() -> None:
    # Leave through the `with` blocks, which end the processes and remove the folder.
    for interruption in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(interruption, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="nodegroup-demo-") as folder:
        home = Path(folder)
        clear_own_environment(home)
        with running_sandbox(home) as sandbox:
            print(f"A sandbox on {sandbox.url} plays AWS. No account is used, and your ~/.pulumi is not touched.")
            sandbox.set_durations(create=1.5, update=0.5, delete=1)
            Demo(sandbox, home).play()


if __name__ == "__main__":
    main()
