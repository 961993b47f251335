"""Site operations: start-up checks, health checks, backups and key rotation. See docs/operations.md."""
