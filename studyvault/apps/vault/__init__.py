"""Encrypted storage of study content. It has no access rules: those are in the gate."""
