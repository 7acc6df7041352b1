"""Distilling logged turns into memories, by the person's own model."""
