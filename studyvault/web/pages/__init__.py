"""The pages of the core workflow, and the static files and template tags of all pages."""
