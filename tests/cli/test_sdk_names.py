"""The names that Pulumi's generator gives to the members of our enums."""

import json
import re

import pulumi_nodegroup
import pytest

from support import paths

TYPES = json.loads(paths.SCHEMA.read_text())["types"]
VALUES = {
    token.rpartition(":")[2]: [member["value"] for member in type["enum"]]
    for token, type in TYPES.items()
    if "enum" in type
}


def python_members(enum):
    return {name: member.value for name, member in getattr(pulumi_nodegroup, enum).__members__.items()}


def typescript_members(enum):
    source = (paths.ROOT / "sdk" / "nodejs" / "types" / "enums" / "index.ts").read_text()
    body = source.partition(f"export const {enum} = {{")[2].partition("} as const")[0]
    return dict(re.findall(r'^    (\w+): "(.*)",$', body, re.MULTILINE))


def breaks(text):
    """After how many letters and digits each word ends. An acronym is a word, as in VnetDNS and OCIContainer."""
    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"(?<=\w)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z]{2})", " ", text))
    return {len("".join(words[: count + 1])) for count in range(len(words))}


def letters(text):
    return re.sub(r"[^a-z0-9]", "", text.lower())


@pytest.mark.parametrize("members_of", [python_members, typescript_members])
def test_each_name_spells_its_value_and_breaks_no_word(members_of):
    for enum, values in VALUES.items():
        members = members_of(enum)
        assert set(members.values()) == set(values), enum
        for name, value in members.items():
            assert letters(name) == letters(value), (enum, name)
            assert breaks(name) <= breaks(value), (enum, name)
            assert re.findall(r"\d+", name) == re.findall(r"\d+", value), (enum, name)


@pytest.mark.parametrize("enum", ["EksAmiType", "DuploAmiType"])
def test_an_image_type_is_named_as_aws_writes_it(enum):
    assert python_members(enum) == {value.upper(): value for value in VALUES[enum]}
    assert typescript_members(enum).items() >= {value: value for value in VALUES[enum]}.items()
