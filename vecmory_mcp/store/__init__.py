"""All SQL. SQLite is the only truth; every other file is a cache."""
