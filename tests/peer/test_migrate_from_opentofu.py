"""Groups that the real OpenTofu and providers made move over untouched, and outlive the removal of the old code."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.migrate import import_and_preview, migrate
from support.tofu import offline_tofu, requirements

PROVIDERS = {"eks": "aws", "gke": "google", "aks": "azurerm"}
KEPT = {"eks": {"aws_iam_role.shared", "aws_iam_role_policy_attachment.shared"}, "gke": set(), "aks": set()}
DESTROYED = {"eks": {"aws_launch_template.unused": ["delete"]}, "gke": {}, "aks": {}}


@pytest.fixture
def tofu(cloud, home, environment):
    directory = shutil.copytree(Path(__file__).with_name(cloud.name), home / "old")
    (directory / "pools" / "provider.tf.json").write_text(json.dumps(requirements(PROVIDERS[cloud.name])))
    with offline_tofu(directory, PROVIDERS[cloud.name], environment) as tofu:
        yield tofu


@pytest.mark.clouds(*PROVIDERS)
@pytest.mark.parametrize("language", ["yaml"])
def test_from_opentofu(tofu, stack, sandbox, cloud, tmp_path):
    theirs = cloud.create_outside(sandbox, "theirs")
    tofu.run("apply", "-auto-approve")
    groups = sandbox.groups()
    sandbox.clear_log()

    state = (tofu.directory / "terraform.tfstate").read_bytes()
    migration = migrate(stack.directory, state, "state.json", "--terraform", "tofu")
    shown = migrate(tmp_path, tofu.run("show", "-json").encode(), "-")

    assert len(migration.imports) == 4
    assert set(migration.imports.values()) == {group.id for group in groups} - {theirs.id}
    assert set(migration.kept) == KEPT[cloud.name]
    assert shown.imports == migration.imports
    assert (set(shown.forgotten), set(shown.kept)) == (set(migration.forgotten), set(migration.kept))
    assert import_and_preview(stack, migration) == dict.fromkeys(migration.imports, "same")

    script = "\n".join(migration.forget_commands)
    subprocess.run(["sh", "-ec", script], cwd=tofu.directory, env=tofu.environment, check=True)
    (tofu.directory / "groups.tf").unlink()

    assert tofu.plan() == DESTROYED[cloud.name]
    assert sandbox.writes() == []
    assert sandbox.groups() == groups
