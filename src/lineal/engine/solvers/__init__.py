"""One solver a file. Each says its objective, its method and when it is chosen."""
