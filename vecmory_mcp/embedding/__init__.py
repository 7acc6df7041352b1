"""Texts as vectors: getting a model's files, and running them."""
