"""A study's report, written for one person in PDF, HTML, Word and Excel."""
