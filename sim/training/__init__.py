"""Builds the weights that predictors ship with."""
