"""A parcel as one line of JSON."""

import base64
import json

from vecmory_mcp.team.transport import Parcel, Vector


def encoded(parcel: Parcel) -> bytes:
    fields = vars(parcel) | {"texts": dict(parcel.texts)}
    if vector := parcel.vector:
        fields["vector"] = {"model": vector.model, "data": base64.b64encode(vector.data).decode()}
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def decoded(line: bytes) -> Parcel | None:
    """None if the line is no parcel. Fields that a later version may add are ignored."""
    try:
        match json.loads(line):
            case {
                "id": str(id),
                "document": str(document),
                "texts": dict(texts),
                "memory": str(memory),
                "vector": vector,
                "is_purge": bool(is_purge),
            } if all(isinstance(words, str | None) for words in texts.values()):
                return Parcel(id, document, texts, memory, _vector(vector), is_purge)
            case _:
                return None
    except (ValueError, RecursionError):
        return None


def _vector(fields: object) -> Vector | None:
    match fields:
        case {"model": str(model), "data": str(data)}:
            return Vector(model, base64.b64decode(data))
        case _:
            return None
