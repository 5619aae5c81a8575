"""The sweep: every estimator on the shapes, containers and options that no race covers."""
