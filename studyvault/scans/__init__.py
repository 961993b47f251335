"""Bias scans as pure functions: they import no Django, write no file, and are deterministic given a seed."""
