"""Commands that work against a server. See docs/cli.md."""
