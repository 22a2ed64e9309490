"""`migrate` reads files as people save them, names what is wrong with others, and overwrites nothing unasked."""

import codecs
import gzip
import json
import os

import pytest

from support.migrate import migrate
from support.states import pulumi_state, terraform_block, terraform_state

STATE = terraform_state(
    terraform_block("aws_eks_node_group.web", {"index_key": "größe", "attributes": {"id": "demo:web"}})
)
TEXT = json.dumps(STATE, indent=2, ensure_ascii=False)
SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "powershell": codecs.BOM_UTF16_LE + (TEXT + "\n").replace("\n", "\r\n").encode("utf-16-le"),
    "big-endian": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "one-line": json.dumps(STATE).encode(),
}
WRONG = [
    (b" \r\n", "is empty"),
    (b"name: shop\nruntime: yaml\n", "YAML"),
    (b"PK\x03\x04hush", "saved plan"),
    (gzip.compress(TEXT.encode(), mtime=0), "gunzip"),
    (TEXT.encode("utf-16-le"), "without a byte order mark"),
    (TEXT.encode()[:-20], "cut short"),
    (b'{"a": "hush"\n"b": 1}', "line 2"),
    (b'{"a":' * 100_000, "nested too deeply"),
    (b"[]", "not a state"),
    ({"format_version": "1.2", "planned_values": {}, "prior_state": {}}, "is a plan"),
    ({"steps": [], "changeSummary": {}}, "is a plan"),
    ({"serial": 1, "lineage": "0", "encrypted_data": "hush", "encryption_version": "v0"}, "encrypted"),
    ({"version": 3, "lineage": "0", "modules": []}, "version 3 state"),
    ({"version": 5, "resources": []}, "version 5 state"),
    ({"version": 5, "deployment": {}}, "version 5 deployment"),
    ({"version": 3, "backend": {"type": "s3", "config": {"secret_key": "hush"}}}, "where the state is kept"),
    ({"resources": [{"type": "nodegroup:index:NodeGroup", "name": "web", "id": "demo:web"}]}, "an import file"),
    ({"version": 4, "resources": "hush"}, '"resources" is not a list'),
    ({"version": 3, "deployment": {"resources": ["hush"]}}, 'has no "urn"'),
    (TEXT.replace("managed", "hush").encode(), "neither managed nor"),
    (pulumi_state(), "has no node group"),
    ({"format_version": "1.0"}, "has no node group"),
]


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("path", ["state.json", "-"])
def test_a_state_as_it_was_saved(tmp_path, form, path):
    assert migrate(tmp_path, SAVED[form], path).forgotten == ['aws_eks_node_group.web["größe"]']


@pytest.mark.parametrize(("content", "cause"), WRONG, ids=[cause for _, cause in WRONG])
def test_a_wrong_file_is_named_and_not_quoted(tmp_path, content, cause):
    output = migrate(tmp_path, content, fails=True).output

    assert "state.json " in output
    assert cause in output
    assert "hush" not in output
    assert not (tmp_path / "import.json").exists()


def test_a_file_that_is_missing_or_too_large(tmp_path):
    assert "cannot be read" in migrate(tmp_path, None, fails=True).output

    (tmp_path / "state.json").touch()
    os.truncate(tmp_path / "state.json", 257 << 20)

    assert "larger than 256 MiB" in migrate(tmp_path, None, fails=True).output


def test_no_file_is_overwritten_unasked_and_the_state_never(tmp_path):
    (tmp_path / "import.json").write_text('{"resources": []}')

    refused = migrate(tmp_path, STATE, fails=True)
    assert (refused.imports, refused.commands) == ({}, [])
    assert "--force" in refused.output
    assert len(migrate(tmp_path, STATE, "state.json", "--force").imports) == 1

    assert (
        "the state itself" in migrate(tmp_path, STATE, "state.json", "-o", "./state.json", "--force", fails=True).output
    )
    assert (tmp_path / "state.json").read_text() == TEXT
