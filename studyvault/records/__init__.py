"""The documents that a study stores in sealed files. Nothing here imports Django, so the verifier can read them."""
