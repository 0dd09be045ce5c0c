"""Scenario files: their model, units and loading."""
