"""Calls that cannot work in a project, and what works instead."""
