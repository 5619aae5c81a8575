"""Data and independent truths for the tests of the exact estimators."""
