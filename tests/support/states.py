"""Builds the state files of other tools."""

import re
from typing import Any

STACK = "urn:pulumi:old::yaml::pulumi:pulumi:Stack::yaml-old"
Entry = dict[str, Any]


def secret(plaintext: str | None = None) -> Entry:
    """A Pulumi secret, as exported with `--show-secrets` or, with no text, without."""
    content = {"ciphertext": "v1:c2VhbGVk"} if plaintext is None else {"plaintext": f'"{plaintext}"'}
    return {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", **content}


def pulumi_resource(
    type: str,
    name: str,
    id: str | None = None,
    outputs: Entry | None = None,
    *,
    parent: Entry | None = None,
    uses: tuple[Entry, ...] = (),
    **fields: Any,
) -> Entry:
    """A component if it has no `id`."""
    ancestry = parent["urn"].split("::")[2] + "$" if parent else ""
    return {
        "urn": f"urn:pulumi:old::yaml::{ancestry}{type}::{name}",
        "type": type,
        "custom": id is not None,
        **({"id": id} if id else {}),
        "outputs": outputs or {},
        "parent": parent["urn"] if parent else STACK,
        "dependencies": [each["urn"] for each in uses],
        **fields,
    }


def pulumi_state(*resources: Entry) -> Entry:
    stack = {"urn": STACK, "custom": False, "type": "pulumi:pulumi:Stack"}
    manifest = {"time": "2026-01-01T00:00:00Z", "magic": "", "version": ""}
    return {"version": 3, "deployment": {"manifest": manifest, "resources": [stack, *resources]}}


def terraform_block(address: str, *instances: Entry, uses: tuple[str, ...] = (), **attributes: Any) -> Entry:
    """A block with the given `instances`, or else a single one with `attributes`."""
    module, mode, type, name = re.fullmatch(r"(?:(module\..*?)\.)??(data\.)?(\w+)\.(\w+)", address).groups()
    return {
        **({"module": module} if module else {}),
        "mode": "data" if mode else "managed",
        "type": type,
        "name": name,
        "provider": f'provider["registry.terraform.io/vendor/{type.partition("_")[0]}"]',
        "instances": [{"dependencies": list(uses), **each} for each in instances or [{"attributes": attributes}]],
    }


def terraform_state(*blocks: Entry) -> Entry:
    return {"version": 4, "terraform_version": "1.11.5", "serial": 1, "lineage": "0", "resources": list(blocks)}
