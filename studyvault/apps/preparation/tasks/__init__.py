"""The job handlers of each preparation feature."""
