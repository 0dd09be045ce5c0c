"""The simulator: everything that needs no hardware."""
