"""Standard errors, tests and intervals for unpenalised fits."""

from lineal.inference.summarize import summarize
from lineal.inference.summary import Summary

__all__ = ["Summary", "summarize"]
