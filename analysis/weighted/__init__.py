"""Accuracy under sampling weights."""
