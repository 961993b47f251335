"""The timeline as sections, which the page, the API and the PDF share."""
