"""Sections of the study's report, each built from the files that its reader may open."""
