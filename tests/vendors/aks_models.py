"""The models of Microsoft's Python client, as a table and as a judge of JSON.

Run as a program, it prints the sandbox's tests/sandbox/src/clouds/aks/models.txt.
"""

import enum
import typing
from collections.abc import Iterator
from typing import Any

from azure.mgmt.containerservice import models

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}
HEADING = "# Made from azure-mgmt-containerservice (MIT) by tests/vendors/aks_models.py: model, field, type, flags."


def fields(model: type) -> dict[str, tuple[Any, bool]]:
    """Each field's type and whether it is an output, by its name on the wire."""
    model.__new__(model)  # The client fills a model's table of fields at its first use.
    hints = typing.get_type_hints(model, localns={"_models": models})
    return {
        field._rest_name: (_narrowest(hints[name]), field._visibility == ["read"])
        for name, field in model._attr_to_rest_field.items()
    }


def _narrowest(hint: Any) -> Any:
    """Without None, and without the `str` that keeps an enum open."""
    if typing.get_origin(hint) is not typing.Union:
        return hint
    return [choice for choice in typing.get_args(hint) if choice is not type(None)][-1]


def _is_enum(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, enum.Enum)


def _is_model(hint: Any) -> bool:
    return isinstance(hint, type) and getattr(models, hint.__name__, None) is hint and not _is_enum(hint)


def _item(hint: Any) -> Any:
    return _narrowest(typing.get_args(hint)[-1])


def problems(value: Any, hint: Any, path: str = "") -> Iterator[str]:
    """Where JSON has a field that the model lacks, or a value of another type."""
    container = typing.get_origin(hint)
    if value is None or hint is Any:
        return
    if container is list and isinstance(value, list):
        for index, item in enumerate(value):
            yield from problems(item, _item(hint), f"{path}[{index}]")
    elif container is dict and isinstance(value, dict):
        for key, item in value.items():
            yield from problems(item, _item(hint), f"{path}[{key}]")
    elif _is_model(hint) and isinstance(value, dict):
        known = fields(hint)
        for key, item in value.items():
            if key in known:
                yield from problems(item, known[key][0], f"{path}.{key}")
            else:
                yield f"{path}.{key} is no field of {hint.__name__}"
    elif _is_enum(hint):
        if value not in [member.value for member in hint]:
            yield f"{path} is {value!r}, which is no {hint.__name__}"
    elif type(value) is not hint and (type(value), hint) not in ((int, float), (str, bytes)):
        yield f"{path} is {value!r}, which is no {hint}"


def writable(model: type, path: str = "") -> Iterator[str]:
    """The paths of a model's inputs that are no models. An item of a list or a map has the path of the whole."""
    for name, (hint, is_output) in fields(model).items():
        item = _item(hint) if typing.get_origin(hint) in (list, dict) else hint
        if not is_output:
            yield from writable(item, f"{path}{name}.") if _is_model(item) else [f"{path}{name}"]


def _rows(model: type) -> Iterator[str]:
    for name, (hint, is_output) in fields(model).items():
        if is_output:
            yield f"{model.__name__} {name} any output"
            continue
        prefix = {list: "[]", dict: "{}"}.get(typing.get_origin(hint), "")
        item = _item(hint) if prefix else hint
        kind = "|".join(member.value for member in item) if _is_enum(item) else SCALARS.get(item, item.__name__)
        yield f"{model.__name__} {name} {prefix}{kind}"
        if _is_model(item):
            yield from _rows(item)


def table() -> str:
    rows = {*_rows(models.AgentPool), *_rows(models.AgentPoolDeleteMachinesParameter)}
    return "\n".join([HEADING, *sorted(rows)]) + "\n"


if __name__ == "__main__":
    print(table(), end="")
