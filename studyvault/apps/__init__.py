"""The Django apps. Services come first, then `studies`, then the features that build on it."""
