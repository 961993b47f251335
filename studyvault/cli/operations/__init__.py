"""Commands that run and maintain a site. See docs/operations.md."""
