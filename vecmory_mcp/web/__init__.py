"""The review page: `vecmory ui`."""
