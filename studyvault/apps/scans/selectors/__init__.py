"""Reads of scans, responses and benchmark rules, with who may see them."""
