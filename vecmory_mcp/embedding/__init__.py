"""Texts as vectors: getting a model's files, and running them."""

import os

# Both libraries report usage by default, and read these once, when they are first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
