"""Functions from documents to documents, with no database or file access. Django-free."""
