"""Loading measurements and sample sheets from users' files. It does not import Django."""
