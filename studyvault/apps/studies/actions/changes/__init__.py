"""The changes that take two signatures. `actions.proposals` takes each from proposal to effect."""
