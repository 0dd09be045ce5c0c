"""Trains the network of `fusion`."""

from sim.training.fusion.recipe import train

__all__ = ["train"]
