"""Cells to values: how numbers, dates, labels and gaps are written."""
