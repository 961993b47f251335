"""Interim looks, and the final estimates and verdicts that allow for them."""
