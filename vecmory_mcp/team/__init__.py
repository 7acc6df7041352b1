"""One memory for a team: what is shared, and how it travels."""
