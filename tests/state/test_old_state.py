"""State that an earlier version wrote still previews without a diff. README.md says why the files never change."""

import json
from pathlib import Path

import pytest

from support.clouds import CLOUDS
from support.stack import Stack

FOLDERS = [
    pytest.param(cloud, folder, id=folder.name)
    for cloud in CLOUDS
    for folder in sorted(Path(__file__).parent.glob(f"{cloud.name}-*"))
]


@pytest.mark.parametrize(("cloud", "folder"), FOLDERS)
def test_a_healthy_group_has_no_diff_and_an_unfinished_one_is_taken_up(cloud, folder, sandbox, environment):
    text = (folder / "state.json").read_text()
    healthy, unfinished = json.loads(text)["deployment"]["resources"][-2:]
    assert unfinished["initErrors"]
    # The cloud has finished the group since. Its id is the one thing that a fresh sandbox cannot repeat.
    finished = cloud.create_outside(sandbox, "unfinished")
    stack = Stack(folder, "yaml", environment)
    (stack.directory / "state.json").write_text(text.replace(unfinished["id"], finished.id))
    stack.run("stack", "import", "--file", "state.json")
    sandbox.clear_log()

    assert stack.preview("--expect-no-changes", "--target", healthy["urn"]).operations["workers"] == "same"
    assert sandbox.requests() == []

    assert stack.up().operations == {"workers": "same", "unfinished": "update"}
    [resumed] = [saved for saved in stack.resources() if saved["urn"] == unfinished["urn"]]
    assert (resumed["id"], resumed["inputs"]) == (finished.id, unfinished["inputs"])
    assert (resumed["outputs"]["status"], resumed.get("initErrors")) == ("ACTIVE", None)
    assert sandbox.writes() == []
