import pytest

from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import ModelError


@pytest.fixture
def by_keyword(monkeypatch):
    """Without the model, which would take most of the time. Vectors are not journalled."""

    def missing(*_, **__):
        raise ModelError("no model")

    monkeypatch.setattr(Model, "embedder", missing)
