"""The pages of each preparation feature."""
