"""Declares what program.json says, through the Python SDK. ../../program.py describes the file.

Objects become the SDK's own Args classes. A dict with camelCase keys would pass through the SDK untouched, and so
prove nothing about it.
"""

import json
import re
from pathlib import Path
from typing import Any

import pulumi
import pulumi_nodegroup as nodegroup

PROGRAM = json.loads(Path("program.json").read_text())
SCHEMA = json.loads(Path("schema.json").read_text())


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def arguments(values: dict[str, Any], properties: dict[str, Any]) -> dict[str, Any]:
    return {snake_case(key): argument(value, properties[key]) for key, value in values.items()}


def argument(value: Any, declared: dict[str, Any]) -> Any:
    match value:
        case {"$secret": inner}:
            return pulumi.Output.secret(argument(inner, declared))
        case {"$later": inner}:
            return pulumi.Output.from_input(
                pulumi.UNKNOWN if pulumi.runtime.is_dry_run() else argument(inner, declared)
            )
        case list():
            return [argument(item, declared["items"]) for item in value]
        case dict() if "$ref" in declared:
            token = declared["$ref"].removeprefix("#/types/")
            args_class = getattr(nodegroup, f"{token.rpartition(':')[2]}Args")
            return args_class(**arguments(value, SCHEMA["types"][token]["properties"]))
        case dict():
            return {key: argument(item, declared["additionalProperties"]) for key, item in value.items()}
    return value


def resource_options(options: dict[str, Any]) -> pulumi.ResourceOptions:
    return pulumi.ResourceOptions(
        import_=options.get("import"),
        provider=providers.get(options.get("provider")),
        custom_timeouts=pulumi.CustomTimeouts(**options["customTimeouts"]) if "customTimeouts" in options else None,
        ignore_changes=options.get("ignoreChanges"),
        delete_before_replace=options.get("deleteBeforeReplace"),
    )


def export_outputs(name: str, group: nodegroup.NodeGroup) -> None:
    outputs = {"id": group.id, "name": group.name, "cloud": group.cloud, "labels": group.labels}
    pulumi.export(name, outputs | {"currentSize": group.current_size})


providers = {
    name: nodegroup.Provider(name, **arguments(settings, SCHEMA["provider"]["inputProperties"]))
    for name, settings in PROGRAM["providers"].items()
}
for name, group in PROGRAM["groups"].items():
    inputs = arguments(group["inputs"], SCHEMA["resources"]["nodegroup:index:NodeGroup"]["inputProperties"])
    export_outputs(name, nodegroup.NodeGroup(name, resource_options(group["options"]), **inputs))
for name, id in PROGRAM["lookups"].items():
    export_outputs(name, nodegroup.NodeGroup.get(name, id))
