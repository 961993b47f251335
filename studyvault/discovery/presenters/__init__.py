"""Reports of runs and of preprocessing, as `display` sections for a page, the terminal or a file."""
