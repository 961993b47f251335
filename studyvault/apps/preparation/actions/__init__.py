"""The writes of each preparation feature."""
