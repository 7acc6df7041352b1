"""Ways to start with a full memory. Each import can be repeated, resumed and reverted."""
