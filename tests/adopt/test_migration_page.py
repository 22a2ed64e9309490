"""Every NodeGroup path in the tables of docs/migration.md is in schema.json."""

import json
import re

import pytest

from support import paths
from support.plugin import TYPE

SCHEMA = json.loads(paths.SCHEMA.read_text())
PAGE = (paths.ROOT / "docs" / "migration.md").read_text()
DECLARATIONS = PAGE.partition("\n## Field by field\n")[2].split("\n### ")[1:]


def rows(section):
    """The cells of a section's table, without its header."""
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")][2:]


def paths_in(cell):
    return re.findall(r"`([^`]+)`", cell)


def exists(path, side):
    properties = SCHEMA["resources"][TYPE][side]
    for name in path.split("."):
        if name not in properties:
            return False
        reference = properties[name].get("items", properties[name]).get("$ref", "")
        properties = SCHEMA["types"].get(reference.removeprefix("#/types/"), {}).get("properties", {})
    return True


def test_each_of_the_five_declarations_has_a_table():
    assert [bool(rows(section)) for section in DECLARATIONS] == [True] * 5


@pytest.mark.parametrize("section", DECLARATIONS, ids=lambda section: section.splitlines()[0])
def test_each_field_leads_to_a_path_or_says_why_not(section):
    for there, here, notes in rows(section):
        side = "properties" if notes.strip().startswith("Outputs") else "inputProperties"
        assert paths_in(here) or notes.strip(), there
        assert [path for path in paths_in(here) if not exists(path, side)] == []


def test_each_default_that_differs_is_an_inputs():
    section = PAGE.partition("\n## Where defaults differ\n")[2].partition("\n## ")[0]
    inputs = [path for first, *_ in rows(section) for path in paths_in(first)]

    assert inputs
    assert [path for path in inputs if not exists(path, "inputProperties")] == []
