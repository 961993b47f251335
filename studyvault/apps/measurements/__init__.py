"""Measurements in a study: uploaded by source ID or by code, and shared with teams by code."""
