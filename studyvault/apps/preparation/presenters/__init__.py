"""Documents as `display` sections, for pages, the terminal and the report. Django-free."""
