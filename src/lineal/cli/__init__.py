"""The `lineal` command. Nothing heavy is imported until a command runs."""

from lineal.cli.commands import main

__all__ = ["main"]
