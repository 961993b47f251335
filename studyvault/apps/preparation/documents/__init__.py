"""The stored documents and request schemas of each preparation feature. Django-free."""
