"""Which values a filter takes, and which namespaces a condition."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.store.base import MatchCondition

from vecmory_mcp.errors import InputError
from vecmory_mcp.store.items import Namespace

Test = Callable[[Any], bool]

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def filter_test(filter: object) -> Test:
    """Built once for a search, so that a faulty filter is refused even by an empty store."""
    if not isinstance(filter, Mapping):
        raise InputError("a filter must be a dict of fields")
    fields = [(name, _test(wanted)) for name, wanted in filter.items()]

    def has_fields(value: Any) -> bool:
        return isinstance(value, dict) and all(test(value.get(name)) for name, test in fields)

    return has_fields


def meets(namespace: Namespace, condition: MatchCondition) -> bool:
    length = len(condition.path)
    if len(namespace) < length:
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - length
    labels = namespace[start : start + length]
    return all(wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=True))


def _test(wanted: object) -> Test:
    match wanted:
        case Mapping() if any(str(name).startswith("$") for name in wanted):
            comparisons = [_comparison(name, operand) for name, operand in wanted.items()]
            return lambda value: all(test(value) for test in comparisons)
        case Mapping():
            return filter_test(wanted)
        case list() | tuple():
            tests = [_test(element) for element in wanted]
            return lambda value: _passes_each(value, tests)
    return lambda value: bool(value == wanted)


def _passes_each(value: object, tests: list[Test]) -> bool:
    if not isinstance(value, list) or len(value) != len(tests):
        return False
    return all(test(element) for test, element in zip(tests, value, strict=True))


def _comparison(name: str, operand: object) -> Test:
    if name == "$eq":
        return lambda value: bool(value == operand)
    if name == "$ne":
        return lambda value: bool(value != operand)
    if name not in _ORDERS:
        known = ", ".join(["$eq", "$ne", *_ORDERS])
        raise InputError(f"Unsupported operator: {str(name)[:40]!r}; use {known}")
    is_in_order, bound = _ORDERS[name], _number(operand)
    if bound is not None:
        return lambda value: (number := _number(value)) is not None and is_in_order(number, bound)
    if isinstance(operand, str):  # such as an ISO date
        return lambda value: isinstance(value, str) and is_in_order(value, operand)
    raise InputError(f"{name} compares with a number or a string, not {type(operand).__name__}")


def _number(value: Any) -> float | None:
    """Digits in a string are a number, as in LangGraph's own stores."""
    if isinstance(value, int | float):
        return value
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
