"""Authentication, pagination, idempotency and schemas, for the routes of every app."""
