"""Every NodeGroup path in the tables of docs/migration.md is in schema.json, and is what the preview advises."""

import json
import re

import pytest

from support import paths
from support.clouds import CLOUDS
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


def test_each_declaration_has_a_table():
    assert [bool(rows(section)) for section in DECLARATIONS] == [True] * 11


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


def nested(path, value):
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


def camel_case(path):
    return re.sub(r"_(.)", lambda match: match[1].upper(), path)


def snake_case(path):
    return re.sub(r"[A-Z]", lambda match: f"_{match[0].lower()}", path)


@pytest.mark.parametrize("style", [camel_case, snake_case])
@pytest.mark.parametrize("section", DECLARATIONS, ids=lambda section: section.splitlines()[0])
def test_the_preview_says_of_each_field_what_the_page_says(plugin, section, style):
    blocks = re.findall(rf"`({'|'.join(cloud.name for cloud in CLOUDS)})\.", "".join(row[1] for row in rows(section)))
    (cloud,) = [cloud for cloud in CLOUDS if cloud.name == blocks[0]]
    for there, here, notes in rows(section):
        theirs, ours = paths_in(there), paths_in(here)
        for position, name in enumerate(map(style, theirs)):
            if exists(camel_case(name), "inputProperties"):
                continue
            expected = [ours[position]] if len(ours) == len(theirs) else ours
            failures = plugin.check(cloud.inputs() | nested(name, 1)).failures
            said = "\n".join(str(failure).partition("; ")[2] for failure in failures)
            if notes.strip().startswith("Outputs"):
                assert "is an output" in said, name
            elif not expected:
                assert notes.strip().replace("`", "") in said, name
            else:
                # A field that keeps its name is put right by moving the object that holds it.
                advised = re.findall(r"(?:use|,|and) ([\w.]*\w)", said)
                moved = [f"{advised[0]}.{camel_case(name).partition('.')[2]}"] if advised else []
                assert set(expected) <= {*advised, *moved}, (name, said)
