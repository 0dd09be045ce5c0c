"""The bench: serial link, clock, phantom, pacing and latency measurement."""
