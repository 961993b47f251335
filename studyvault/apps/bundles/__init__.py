"""Exports a study as a verifiable bundle, and timestamps the head of its public chain."""
