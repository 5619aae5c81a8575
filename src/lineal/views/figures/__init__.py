"""Figures on a matplotlib axes. Each function draws records, and returns the axes."""
