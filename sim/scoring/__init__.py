"""Metrics and statistics, as functions of a record."""
