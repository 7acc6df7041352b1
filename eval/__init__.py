"""Measures vecmory on real data. `python -m eval --help` lists the suites."""
