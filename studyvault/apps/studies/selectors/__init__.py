"""Reads, with who may see what. A `read_` or `export_` function opens files through the gate."""
