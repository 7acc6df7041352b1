"""Checks on the namespace and the key by which an item is asked for."""

from vecmory_mcp import limits
from vecmory_mcp.errors import InputError
from vecmory_mcp.store.items import Namespace


def checked_namespace(labels: object) -> Namespace:
    """A missing comma makes a string of it, whose every letter would pass for a label."""
    if not (isinstance(labels, tuple | list) and all(isinstance(each, str) for each in labels)):
        raise InputError(
            f'a namespace must be a tuple of strings, such as ("notes",), not {repr(labels)[:60]}'
        )
    return tuple(labels)


def checked(labels: object, key: object) -> tuple[Namespace, str]:
    namespace = checked_namespace(labels)
    if not isinstance(key, str):
        raise InputError(f"a key must be a string, not {type(key).__name__}")
    limits.check("the namespace with the key", sum(map(len, namespace)) + len(key), limits.TEXT)
    return namespace, key
