"""A site's data directory and key files. The settings and the CLI use this before Django is set up."""
