"""API tokens, and the records that make a repeated request safe."""
