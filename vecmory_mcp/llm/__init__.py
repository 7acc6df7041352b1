"""The person's own language model: which it is, how it is run, and how often."""
