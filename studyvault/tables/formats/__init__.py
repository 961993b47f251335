"""Readers for the formats of statistics packages, instruments and databases. Each returns a `Conversion`."""
