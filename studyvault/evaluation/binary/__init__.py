"""The measures of a case-control outcome."""
