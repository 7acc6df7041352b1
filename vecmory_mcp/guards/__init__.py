"""A correction's `avoid` and `unless`: how they are written, and which calls they rule out."""
