"""Cine MR, the IR camera and the kV imager."""
