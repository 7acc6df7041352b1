"""Calls one tool's Python library for `peers`, from inside that tool's own environment."""

import json
import sys
from collections.abc import Callable
from pathlib import Path


def vecmory() -> dict[str, Callable]:
    from vecmory_mcp import Memory

    memory = Memory.open(".")
    return {
        "remember": lambda text: memory.remember(text).id,
        "recall": lambda query, k: [hit.text for hit in memory.recall(query, k=k)],
    }


def mem0() -> dict[str, Callable]:
    from mem0 import Memory

    embedder = {"model": "sentence-transformers/all-MiniLM-L6-v2"}
    store = {"path": str(Path("qdrant").absolute()), "embedding_model_dims": 384, "on_disk": True}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": embedder},
            "vector_store": {"provider": "qdrant", "config": store},
        }
    )
    return {
        "remember": lambda text: memory.add(text, user_id="eval", infer=False),
        "recall": lambda query, k: memory.search(query, filters={"user_id": "eval"}, top_k=k),
    }


if __name__ == "__main__":
    del sys.path[0]  # this folder's modules must not shadow the tool's own
    calls = {"vecmory": vecmory, "mem0": mem0}[sys.argv[1]]()
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            params = request["params"]
            result = calls[params["name"]](**params["arguments"]) if "name" in params else None
            print(json.dumps({"id": request["id"], "result": {"value": result}}), flush=True)
