"""Background jobs. The job table is the source of truth, and the broker carries only job IDs."""
