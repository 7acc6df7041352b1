"""Memory for coding agents that objects when they repeat what failed or was corrected."""

# Every hook imports this package, and has no time for these names, or even for `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from vecmory_mcp.errors import VecmoryError
    from vecmory_mcp.library import Memory
    from vecmory_mcp.records import Hit, Record

__all__ = ["Hit", "Memory", "Record", "VecmoryError"]

_MODULES = {"Hit": "records", "Memory": "library", "Record": "records", "VecmoryError": "errors"}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
