"""Readers for directories and archives of mass spectra. They use no temporary file and no network."""
