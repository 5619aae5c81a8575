"""Typed columns to a matrix, frozen in a `Recipe`. Start at `recipe`."""
