"""Commands that work on the user's own files, with no server."""
