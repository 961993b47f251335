"""Method version 1, kept only to recompute the results that release 0.1.0 stored. Nothing else may use it."""
