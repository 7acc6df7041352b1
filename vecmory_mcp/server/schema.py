"""A tool's JSON schema, read from the signature of the function that answers it."""

import inspect
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def of_arguments(function: Callable[..., str]) -> Json:
    """The arguments are the keyword-only parameters, each `Annotated` with its schema.

    One without a default is required. A `**` parameter is annotated with several, which come first.
    """
    properties: Json = {}
    required = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            properties = parameter.annotation.__metadata__[0] | properties
        elif parameter.kind is parameter.KEYWORD_ONLY:
            properties[name] = parameter.annotation.__metadata__[0]
            if parameter.default is parameter.empty:
                required.append(name)
    return fields(properties, required)


def fields(properties: Json, required: list[str]) -> Json:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return _without_blanks(schema | {"required": required})


def text(description: str = "", choices: tuple[str, ...] = ()) -> Json:
    return _without_blanks({"type": "string", "description": description, "enum": list(choices)})


def integer(description: str) -> Json:
    return {"type": "integer", "description": description}


def array(items: Json, description: str = "") -> Json:
    return _without_blanks({"type": "array", "description": description, "items": items})


def undescribed(schema: Json) -> Json:
    return _without_blanks(schema | {"description": ""})


def _without_blanks(schema: Json) -> Json:
    return {name: value for name, value in schema.items() if value not in ("", [])}
