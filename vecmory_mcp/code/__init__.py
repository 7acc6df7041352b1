"""Changes to source files: their fingerprints, and what git knows of their places."""
