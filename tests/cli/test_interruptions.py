"""A run that ends early loses no group and leaves no process."""

import signal

import pytest

from support import paths
from support.cli import session_processes
from support.stack import UP

# What these tests show lies between the engine and the plugin, so the cheapest language will do.
in_yaml = pytest.mark.parametrize("language", ["yaml"])


def assert_next_up_resumes(stack, sandbox):
    (saved,) = stack.resources()
    assert saved["id"] == sandbox.group().id
    assert saved["initErrors"]

    sandbox.release()
    assert stack.up().operations == {"workers": "update"}

    (resumed,) = stack.resources()
    assert resumed["id"] == saved["id"] == sandbox.group().id
    assert "initErrors" not in resumed


def test_a_custom_timeout_ends_the_wait_with_the_id_in_state(stack, sandbox, cloud):
    sandbox.hold_next("create")
    stack.declare(cloud.inputs(), {"customTimeouts": {"create": "3s"}})

    assert "customTimeouts" in stack.up(fails=True).output

    stack.declare(cloud.inputs())
    assert_next_up_resumes(stack, sandbox)


@in_yaml
def test_ctrl_c_ends_the_wait_with_the_id_in_state(stack, sandbox, cloud):
    sandbox.hold_next("create")
    stack.declare(cloud.inputs())

    with stack.start(*UP) as command:
        sandbox.wait_until(sandbox.groups)
        command.process.send_signal(signal.SIGINT)
        outcome = command.wait()

    assert not outcome.succeeded
    assert "prematurely" not in outcome.output
    assert_next_up_resumes(stack, sandbox)


@in_yaml
def test_the_plugin_exits_when_the_cli_is_killed(stack, sandbox, cloud):
    sandbox.hold_next("create")
    stack.declare(cloud.inputs())

    with stack.start(*UP) as command:

        def plugins():
            return [line for line in session_processes(command.process.pid).values() if paths.PLUGIN.name in line]

        sandbox.wait_until(sandbox.groups)
        assert plugins()
        command.process.kill()
        sandbox.wait_until(lambda: not plugins())
