"""A table, to a tuned and scored model and plain records of how it went. Start at `fit`."""
