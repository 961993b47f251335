"""The JSON API: its root object, errors and reference page, and the routes of the core workflow."""
