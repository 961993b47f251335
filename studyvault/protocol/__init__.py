"""A study's rules as pure functions of its documents. Workers and the offline verifier share them."""
