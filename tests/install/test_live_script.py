"""tests/live.py, with the sandbox for an account."""

import json
import subprocess
import sys

import pytest

from support import paths


@pytest.fixture
def run_live(environment, home, cloud):
    def run(answer):
        inputs = home / "inputs.json"
        inputs.write_text(json.dumps(cloud.inputs()))
        command = [sys.executable, paths.ROOT / "tests" / "live.py", inputs]
        variables = environment | {"PULUMI": str(paths.PULUMI), "CARGO_TARGET_DIR": str(paths.TARGET), "TMPDIR": home}
        return subprocess.run(command, env=variables, input=answer, capture_output=True, text=True)

    return run


# AKS has the strictest rule for names.
@pytest.mark.clouds("eks", "aks")
def test_the_lifecycle_passes_and_leaves_nothing(run_live, sandbox, cloud):
    roles = sandbox.eks.roles()

    result = run_live("yes\n")

    assert result.returncode == 0, result.stdout + result.stderr
    calls = cloud.calls
    on_groups = [write.operation for write in sandbox.writes() if write.operation in vars(calls).values()]
    assert on_groups == [calls.create, calls.update, calls.create, calls.delete, calls.delete]
    assert (sandbox.groups(), sandbox.eks.roles()) == ([], roles)


@pytest.mark.clouds("eks")
def test_nothing_is_written_without_a_yes(run_live, sandbox, cloud):
    result = run_live("")

    assert (result.returncode, result.stderr.splitlines()[-1]) == (1, "Nothing was created.")
    assert sandbox.writes() == []
