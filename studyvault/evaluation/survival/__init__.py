"""The measures of a survival outcome."""
