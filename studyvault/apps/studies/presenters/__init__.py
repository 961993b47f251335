"""Text and sections that pages, the API and the report share."""
