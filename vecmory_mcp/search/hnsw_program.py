"""The program that builds or searches an HNSW file: a USearch index followed by its checksum.

Never import it. USearch holds Python's interpreter lock while it loads or saves, and its copy of
the C++ runtime can crash libraries that are loaded after it, such as ONNX Runtime.
"""

import os
import pickle
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from usearch.index import Index

# Recall@10 of 0.98 or more on real texts: `python -m eval speed`.
_LINKS = 16
_BUILD_BREADTH = 100
_SEARCH_BREADTH = 100
_PRECISION = "bf16"  # enough to find candidates, whose cosines are then computed in full
_ROUNDING = 0.01
_CHECKSUM_BYTES = 4
_BATCH = 1_000  # vectors, about a second's work


def build(dimension: int, former: Path | None) -> None:
    """Add the vectors on stdin to the former file's, and write the new file to stdout."""
    vectors = np.frombuffer(sys.stdin.buffer.read(), np.float32).reshape(-1, dimension)
    index = _empty(dimension)
    if former:
        index.load(_checked(former))
    for first in range(0, len(vectors), _BATCH):
        os.write(sys.stderr.fileno(), b".")  # fails, and ends the work, once the parent is gone
        batch = vectors[first : first + _BATCH]
        index.add(np.arange(len(batch)) + len(index) + 1, batch, threads=1)
    content = index.save()
    assert content
    sys.stdout.buffer.writelines([content, _checksum(content)])


def search(dimension: int, path: Path) -> None:
    """Answer until stdin closes. The first message is the vector that the file must end with."""
    content = _checked(path)  # the index only points into this
    index = _empty(dimension)
    index.view(content)
    last = np.asarray(index.get(len(index), dtype="f32"))
    if not np.allclose(last, pickle.load(sys.stdin.buffer), atol=_ROUNDING):
        raise SystemExit(f"{path} holds other vectors")
    _reply(len(index))
    with suppress(EOFError):
        while True:
            vector, k = pickle.load(sys.stdin.buffer)
            _reply(index.search(np.frombuffer(vector, np.float32), k, threads=1).keys.tobytes())


def _reply(message: object) -> None:
    sys.stdout.buffer.write(pickle.dumps(message))
    sys.stdout.buffer.flush()


def _empty(dimension: int) -> Index:
    return Index(
        ndim=dimension,
        metric="ip",
        dtype=_PRECISION,
        connectivity=_LINKS,
        expansion_add=_BUILD_BREADTH,
        expansion_search=_SEARCH_BREADTH,
    )


def _checked(path: Path) -> memoryview:
    """USearch itself checks next to nothing."""
    mapped = np.memmap(path, mode="r").data
    content = mapped[:-_CHECKSUM_BYTES]
    if mapped[-_CHECKSUM_BYTES:] != _checksum(content):
        raise SystemExit(f"{path} is damaged")
    return content


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


if __name__ == "__main__":
    task, dimension, file = sys.argv[1:]
    if task == "build":
        build(int(dimension), Path(file) if file else None)
    else:
        search(int(dimension), Path(file))
