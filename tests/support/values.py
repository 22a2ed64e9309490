"""Plain Python values to and from Pulumi's encoding in `google.protobuf.Struct`."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf import json_format
from google.protobuf.struct_pb2 import Struct

SIGNATURE_KEY = "4dabf18193072939515e22adb298388d"
SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270"

Properties = dict[str, Any]


@dataclass(frozen=True)
class Secret:
    value: Any


class Unknown(enum.Enum):
    UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"

    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN = Unknown.UNKNOWN


def rewrite(value: Any, replace: Callable[[Any], Any]) -> Any:
    """A copy of `value` in which every node, the innermost first, has gone through `replace`."""
    match value:
        case Secret(inner):
            value = Secret(rewrite(inner, replace))
        case Mapping():
            value = {key: rewrite(item, replace) for key, item in value.items()}
        case list() | tuple():
            value = [rewrite(item, replace) for item in value]
    return replace(value)


def nodes(value: Any) -> list[Any]:
    """`value` and everything inside it."""
    found: list[Any] = []
    rewrite(value, lambda node: found.append(node) or node)
    return found


def has_unknown(value: Any) -> bool:
    return any(node is UNKNOWN for node in nodes(value))


def has_secret(value: Any) -> bool:
    return any(isinstance(node, Secret) for node in nodes(value))


def revealed(value: Any) -> Any:
    """`value` without its secret wrappers."""
    return rewrite(value, lambda node: node.value if isinstance(node, Secret) else node)


def without_none(values: Properties) -> Properties:
    return {key: value for key, value in values.items() if value is not None}


def encode(properties: Mapping[str, Any] | None) -> Struct | None:
    if properties is None:
        return None
    return json_format.ParseDict(rewrite(properties, _encode_node), Struct())


def decode(struct: Struct) -> Properties:
    return rewrite(json_format.MessageToDict(struct), _decode_node)


def _encode_node(node: Any) -> Any:
    if isinstance(node, Secret):
        return {SIGNATURE_KEY: SECRET_SIGNATURE, "value": node.value}
    return UNKNOWN.value if node is UNKNOWN else node


def _decode_node(node: Any) -> Any:
    if isinstance(node, dict) and node.get(SIGNATURE_KEY) == SECRET_SIGNATURE:
        return Secret(node["value"])
    if isinstance(node, float) and node.is_integer():
        return int(node)
    return UNKNOWN if node == UNKNOWN.value else node
