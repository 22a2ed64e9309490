"""The block against Google's discovery document: no field is missing, and none is made up."""

import json
from importlib.resources import files

import pytest

from support import paths

DISCOVERY = files("googleapiclient") / "discovery_cache/documents/container.v1beta1.json"
API = json.loads(DISCOVERY.read_text())["schemas"]
TYPES = json.loads(paths.SCHEMA.read_text())["types"]

PORTABLE = {
    "machineType": "instanceTypes",
    "diskSizeGb": "diskSizeGb",
    "bootDisk.sizeGb": "diskSizeGb",
    "bootDisk.diskType": "gke.nodeConfig.diskType",
    "spot": "capacityType",
    "preemptible": "capacityType",
    "labels": "labels",
    "taints": "taints",
    "resourceLabels": "tags",
}
"""The fields of NodeConfig that have another home."""

PARTS = {
    "nodeConfig": "NodeConfig",
    "networkConfig": "NodeNetworkConfig",
    "blueGreenSettings": "BlueGreenSettings",
    "placementPolicy": "PlacementPolicy",
    "queuedProvisioning": "QueuedProvisioning",
    "bestEffortProvisioning": "BestEffortProvisioning",
    "nodeDrainConfig": "NodeDrainConfig",
    "maintenancePolicy": "NodePoolMaintenancePolicy",
}


def leaves(spec, resolve, path=""):
    """The type of each writable value below `spec`, by its path. `resolve` reads one document's dialect."""
    spec = resolve(spec)
    if "properties" in spec:
        fields = {name: field for name, field in spec["properties"].items() if not field.get("readOnly")}
        found = (leaves(field, resolve, f"{path}.{name}".lstrip(".")) for name, field in fields.items())
        return {key: kind for each in found for key, kind in each.items()}
    if inner := spec.get("items") or spec.get("additionalProperties"):
        return leaves(inner, resolve, path + ("[]" if "items" in spec else "{}"))
    return {path: spec.get("enum", spec["type"])}


def googles(spec):
    spec = API[spec["$ref"]] if "$ref" in spec else spec
    if "enum" in spec:
        return spec | {"enum": {word for word in spec["enum"] if not word.endswith("UNSPECIFIED")}}
    return {"type": "integer"} if spec.get("format") == "int64" else spec


def ours(spec):
    spec = spec.get("oneOf", [spec])[-1]
    spec = TYPES[spec["$ref"].removeprefix("#/types/")] if "$ref" in spec else spec
    return spec | {"enum": {word["value"] for word in spec["enum"]}} if "enum" in spec else spec


@pytest.mark.parametrize(("field", "schema"), PARTS.items())
def test_every_field_is_exposed_with_its_type_or_has_another_home(field, schema):
    expected = leaves({"$ref": schema}, googles)
    if field == "nodeConfig":
        homes = tuple(f"{path}{rest}" for path in PORTABLE for rest in ("[]", "{}"))
        expected = {
            path: kind for path, kind in expected.items() if path not in PORTABLE and not path.startswith(homes)
        }

    assert leaves(TYPES["nodegroup:index:Gke"]["properties"][field], ours) == expected
