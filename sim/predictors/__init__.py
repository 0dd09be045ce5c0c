"""Predictors: the contract, look-up by name, and one module a method."""
