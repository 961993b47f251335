"""Bias scans in a study: scheduling, visibility, the statistician's responses and the benchmark rules."""
