"""Motion: the trace type, virtual patients, and trace files."""
