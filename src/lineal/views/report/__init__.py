"""report.html: one file, with no script and no outside request."""

from lineal.views.report.page import render_report

__all__ = ["render_report"]
