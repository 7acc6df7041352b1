"""Faults that a person can act on. Each message says what happened and what to do next."""

_LONGEST_MESSAGE = 200


class VecmoryError(Exception):
    """Base of every expected fault."""


class InputError(VecmoryError, ValueError):
    """An argument or a file cannot be used. Nothing was changed."""


class StoreError(VecmoryError):
    """A database cannot be read or written."""


class LockedError(StoreError):
    """Another process is writing to a database, for longer than the caller can wait."""


class DamagedError(StoreError):
    """A database file is not what SQLite wrote."""


class ModelError(VecmoryError):
    """The embedding model cannot be fetched, loaded or run."""


class LlmError(VecmoryError):
    """The person's language model gave no usable reply."""


def describe(error: BaseException) -> str:
    """Any fault in one line."""
    if isinstance(error, VecmoryError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    message = str(error).strip().partition("\n")[0]
    if len(message) > _LONGEST_MESSAGE:  # by whole words, as half a secret would not be redacted
        message = message[:_LONGEST_MESSAGE].rpartition(" ")[0]
    return f"{type(error).__name__}: {message}"
