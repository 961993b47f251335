"""Each study's two hash-chained, signed, append-only logs: the public chain and the staff chain."""
