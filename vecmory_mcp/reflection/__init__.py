"""Distilling logged turns into memories, by the person's own model."""

JUST_LEARNED = "just learned"
"""The note, under no session, that lists the memories of the latest run."""
