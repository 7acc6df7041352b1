"""A LangGraph store, kept in a project's memory."""

try:
    from vecmory_mcp.langgraph.store import VecmoryStore
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] != "langgraph":
        raise
    raise ModuleNotFoundError(
        "vecmory_mcp.langgraph needs LangGraph; install vecmory-mcp[langgraph], "
        'as by `pip install ".[langgraph]"` in a clone',
        name=error.name,
    ) from None

__all__ = ["VecmoryStore"]
