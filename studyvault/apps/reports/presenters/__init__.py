"""The sections of a report. `report.compose_report` assembles them."""
