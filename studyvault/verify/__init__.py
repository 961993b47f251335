"""Verifies a bundle with no server, database or Django. The entry point is `verifier.verify_bundle`."""
