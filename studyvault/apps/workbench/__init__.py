"""Model discovery inside a blinded study: runs that are fitted on released outcomes, and draft locks of their models."""
