"""The job handlers of scans and benchmark rules."""
