"""What a CI log shows of a wait."""

import pytest

from support.stack import UP


@pytest.mark.parametrize("language", ["yaml"])
def test_a_wait_prints_its_progress_when_that_changes(stack, sandbox, cloud):
    sandbox.hold_next("create")
    stack.declare(cloud.inputs())

    with stack.start(*UP) as command:
        sandbox.wait_until(sandbox.groups)
        requests_before = len(sandbox.requests())
        sandbox.wait_until(lambda: len(sandbox.requests()) >= requests_before + 3)
        printed_during_the_wait = command.output()
        sandbox.release()
        outcome = command.wait()

    assert outcome.succeeded, outcome.output
    assert outcome.progress[0] in printed_during_the_wait
    assert len(set(outcome.progress)) == len(outcome.progress)
